description: Source-only fine-tuning of a hub encoder, the baseline of daml-pretrained
encoder: {type: transformer, model: intfloat/e5-small-v2, frozen: 0.5}
head: {type: linear, dropout: 0.1}
data: {max_validation_rows: 400}
train:
  batch_size: 16
  balance: 1
  epochs: 4
  min_epoch_steps: 40
  max_epoch_steps: 120
  warmup: 4
  optimizer: {type: adam, lr: 2e-4}
  lr_scale: {type: decay, rise: 0.1}
  clip_norm: 1
when:
  regression:
    train: {balance: 0}
