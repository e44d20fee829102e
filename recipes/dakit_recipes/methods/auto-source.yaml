description: The source-only baseline of auto
extends: auto-small-source
when:
  aspects:
    encoder: {model: FacebookAI/roberta-base}
    data: {max_adapted_rows: 2000}
    train: {optimizer: {lr: 6e-5}, max_epoch_steps: 300}
  documents:
    encoder: {model: intfloat/e5-base-v2}
    train: {optimizer: {lr: 5e-5}, max_epoch_steps: 400}
    when:
      # The larger model is no better at ratings, so the time goes to a longer run.
      ratings:
        encoder: {model: intfloat/e5-small-v2}
        train: {optimizer: {lr: 1e-4}, max_epoch_steps: 240}
