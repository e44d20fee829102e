description: DIFD's context allocation, adversary and aspect detection on a hub encoder
encoder:
  type: aspect-attention
  over:
    type: context-allocation
    over: {type: transformer, model: intfloat/e5-small-v2, frozen: 0.5}
head: {type: linear, dropout: 0.1}
data: {max_validation_rows: 400}
losses:
  align: {type: flipped-adversary, lr: 1e-3, weight: 0.03}
  aspects: {type: aspect-detection, weight: 1}
train:
  batch_size: 32
  balance: 1
  epochs: 1
  min_epoch_steps: 40
  max_epoch_steps: 100
  optimizer: {type: adam, lr: 1e-4}
  lr_scale: {type: decay, rise: 0.1}
  clip_norm: 1
# An adversary that trains for the whole run can scramble the target's classes.
stages:
  - {name: source, train: {epochs: 2, warmup: 2}, losses: {align: null, aspects: {domains: source}}}
  - {name: adaptation}
