description: Domain-adversarial training through gradient reversal (Ganin et al. 2016)
extends: null
encoder:
  type: feedforward
  hidden: 4
  layers: 1
  dropout: 0.5
  scale: auto
head:
  type: linear
  dropout: 0.0
  max_norm: null
heads: 1
predictor:
  type: best-group
  remove_prior: 0.0
  use: null
data:
  source_labels: {}
  target_labels: {}
  max_rows: null
  corpus: []
groups: 1
seed: 0
device: auto
losses:
  task:
    type: cross-entropy
    smoothing: 0.0
    weight: 1.0
  align:
    type: grl
    hidden: null
    reads: features
    strength: 0.005
    weight: 1.0
train:
  batch_size: 64
  balance: 0.0
  epochs: 1
  epoch_length: source
  max_epoch_steps: 200
  patience: null
  warmup: 0.0
  optimizer:
    type: adam
    lr: 0.001
    weight_decay: 0.001
    decoupled: false
  lr_scale: 1.0
  selector:
    type: source-accuracy
  clip_norm: null
  threads: null
  precision: auto
phases:
- minimise: null
  update: null
  repeat: 1
  groups: together
