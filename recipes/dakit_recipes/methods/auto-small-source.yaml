description: The source-only baseline of auto-small, with the same stages
encoder: {type: transformer, model: intfloat/e5-small-v2, max_tokens: 256, frozen: 0.5}
head: {type: linear, dropout: 0.1}
data: {max_adapted_rows: 3200, max_validation_rows: 400}
train:
  batch_size: 32
  balance: 1
  epochs: 1
  min_epoch_steps: 30
  max_epoch_steps: 100
  optimizer: {type: adam, lr: 1e-4}
  lr_scale: {type: decay, rise: 0.1}
  clip_norm: 1
stages:
  - {name: source, train: {epochs: 2}, losses: {teacher: null}}
  - {name: adaptation}
when:
  documents:
    data: {max_validation_rows: 200}
    train: {batch_size: 16, min_epoch_steps: 40, max_epoch_steps: 120}
  features:
    encoder: {type: feedforward, hidden: 64, dropout: 0.7}
    data: {max_adapted_rows: null, max_validation_rows: null}
    train: {batch_size: 64, optimizer: {lr: 2e-3, weight_decay: 5e-4}}
    stages:
      - {name: source, train: {epochs: 5}, losses: {teacher: null}}
      - {name: adaptation, train: {epochs: 30, warmup: 30}}
