description: Domain-adversarial training through gradient reversal (Ganin et al. 2016)
extends: null
modality:
  type: images
data:
  source_labels: {}
  target_labels: {}
  max_rows: null
  max_adapted_rows: null
  validation_share: 0.1
  max_validation_rows: null
  corpus: []
encoder:
  type: bottleneck
  over:
    type: image
    model: facebook/dinov2-small
    size: 224
    frozen: 1.0
    revision: null
    min_crop: 0.6
    flip: false
    tuned: true
  width: 4
  norm: batch
  dropout: 0.5
head:
  type: linear
  dropout: 0.0
  max_norm: null
heads: 1
predictor:
  type: best-group
  remove_prior: 0.0
  use: null
precision: float32
task:
  type: classification
groups: 1
callbacks: []
follow_up: {}
seed: 0
device: auto
losses:
  task:
    type: cross-entropy
    smoothing: 0.0
    order: 0.0
    weight: 1.0
  align:
    type: grl
    hidden: 64
    reads: features
    strength: 0.1
    weight: 1.0
train:
  batch_size: 50
  domains: both
  balance: 0.0
  epochs: 1
  epoch_length: source
  min_epoch_steps: 2
  max_epoch_steps: 200
  patience: null
  warmup: 3.0
  optimizer:
    type: adam
    lr: 0.001
    weight_decay: 0.0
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
