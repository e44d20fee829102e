description: A small pretrained transformer, or an MLP on features, then balanced
  self-training
extends: null
encoder:
  type: transformer
  model: intfloat/e5-small-v2
  max_tokens: 256
  frozen: 0.5
head:
  type: linear
  dropout: 0.1
  max_norm: null
heads: 1
predictor:
  type: best-group
  remove_prior: 0.0
  use: teacher
data:
  source_labels: {}
  target_labels: {}
  max_rows: null
  corpus: []
groups: 1
stages:
- name: source
  losses:
    task:
      type: cross-entropy
      smoothing: 0.0
      weight: 1.0
  train:
    batch_size: 32
    balance: 1.0
    epochs: 1
    epoch_length: source
    max_epoch_steps: 120
    patience: null
    warmup: 0.0
    optimizer:
      type: adam
      lr: 0.0001
      weight_decay: 0.0
      decoupled: false
    lr_scale:
      type: decay
      rise: 0.1
    selector:
      type: source-macro-f1
    clip_norm: 1.0
    threads: null
    precision: auto
  phases:
  - minimise: null
    update: null
    repeat: 1
    groups: together
- name: self-training
  losses:
    task:
      type: cross-entropy
      smoothing: 0.0
      weight: 1.0
    teacher:
      type: self-training
      threshold: 0.7
      decay: 0.98
      balance: 1.0
      weight: 1.0
  train:
    batch_size: 32
    balance: 1.0
    epochs: 1
    epoch_length: source
    max_epoch_steps: 120
    patience: null
    warmup: 0.0
    optimizer:
      type: adam
      lr: 5.0e-05
      weight_decay: 0.0
      decoupled: false
    lr_scale:
      type: decay
      rise: 0.1
    selector:
      type: source-macro-f1
    clip_norm: 1.0
    threads: null
    precision: auto
  phases:
  - minimise: null
    update: null
    repeat: 1
    groups: together
seed: 0
device: auto
