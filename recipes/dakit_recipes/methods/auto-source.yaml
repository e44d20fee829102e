description: The source-only baseline of auto, with the same stages
extends: auto-small-source
when:
  aspects:
    encoder: {model: FacebookAI/roberta-base}
    data: {max_adapted_rows: 2000}
    train: {optimizer: {lr: 6e-5}}
  documents:
    encoder: {model: FacebookAI/roberta-base}
    train: {optimizer: {lr: 5e-5}}
  features:
    groups: 3
    predictor: {type: ensemble}
