description: Domain-invariant feature distillation (Hu et al. 2019), with tuned settings
extends: null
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
      tune_vectors: true
      dropout: 0.5
      max_tokens: 200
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
  balance: 1.0
  epochs: 1
  epoch_length: source
  max_epoch_steps: null
  patience: null
  warmup: 0.0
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
