description: Domain-invariant feature distillation (Hu et al. 2019), with tuned settings
extends: null
modality:
  type: aspects
data:
  source_labels: {}
  target_labels: {}
  max_rows: null
  max_adapted_rows: null
  validation_share: 0.1
  max_validation_rows: null
  corpus: []
encoder:
  type: aspect-attention
  over:
    type: context-allocation
    over:
      type: bilstm
      hidden: 3
      positions: 0.1
      vectors:
        type: random
        width: 4
      tune_vectors: false
      dropout: 0.5
      max_tokens: 200
      mask_rate: 0.15
  softmax: true
head:
  type: mlp
  hidden: 4
  dropout: 0.3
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
    type: flipped-adversary
    hidden: 64
    steps: 1
    fresh: false
    lr: null
    weight:
      type: ramp
      to: 0.03
      epochs: 5.0
  aspects:
    type: aspect-detection
    domains: both
    weight: 0.1
train:
  batch_size: 32
  domains: both
  balance: 1.0
  epochs: 1
  epoch_length: source
  min_epoch_steps: 2
  max_epoch_steps: null
  patience: null
  warmup: 10.0
  optimizer:
    type: adam
    lr: 0.004
    weight_decay: 0.0
    decoupled: false
  lr_scale:
    type: decay
    rise: 0.0
  selector:
    type: source-macro-f1
  clip_norm: null
  threads: 1
  precision: auto
phases:
- minimise: null
  update: null
  repeat: 1
  groups: together
