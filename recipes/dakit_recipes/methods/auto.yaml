description: auto-small with a larger encoder and teacher or, on features, an ensemble
extends: auto-small
when:
  aspects:
    encoder: {model: FacebookAI/roberta-base}
    data: {max_adapted_rows: 2000}
    train: {optimizer: {lr: 6e-5}}
    losses: {teacher: {model: facebook/bart-large-mnli}}
  documents:
    encoder: {model: FacebookAI/roberta-base}
    train: {optimizer: {lr: 5e-5}}
  features:
    groups: 3
    predictor: {type: ensemble}
