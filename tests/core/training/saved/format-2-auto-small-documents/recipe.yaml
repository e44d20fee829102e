description: Fits frozen features or fine-tunes, as the source needs; adapts where
  the target gains
extends: null
modality:
  type: documents
data:
  source_labels: {}
  target_labels: {}
  max_rows: null
  max_adapted_rows: 3200
  validation_share: 0.1
  max_validation_rows: 400
  corpus: []
encoder:
  type: transformer
  model: intfloat/e5-small-v2
  max_tokens: 256
  frozen: 1.0
  revision: null
  prefix: auto
  pooling: auto
  multilingual: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
  multilingual_revision: null
  max_unreadable: 0.5
  mask_rate: 0.15
  start_share: 0.25
  tuned: true
head:
  type: linear
  dropout: 0.1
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
stages:
- type: linear-probe
  head:
    type: logistic
    strength: 200.0
    balance: 1.0
    standardise: true
    tolerance: 0.0001
  frozen:
  - type: stack
    heads:
    - type: logistic
      strength: 200.0
      balance: 1.0
      standardise: true
      tolerance: 0.0001
    folds: 5
    enough_rows: 1000
    sharpness: 2.0
    min_gain: 0.01
  - type: choose
    candidates:
      mixture:
      - type: target-mixture
        rounds: 14
        steps: 4
        target_share: 0.5
        prior_rows: 5.0
        whitening: 0.5
        ridge: 2.0
        min_need: 0.0
        full_need: 0.6
        caution: 1.0
        trust: 0.5
        reward: 1.0
        neighbours: 20
        max_rows: 4000
        max_width: 5000
        min_class_rows: 5
        max_binary: 0.25
      bold mixture:
      - type: target-mixture
        rounds: 14
        steps: 2
        target_share: 0.5
        prior_rows: 5.0
        whitening: 0.25
        ridge: 2.0
        min_need: 0.75
        full_need: 0.6
        caution: 1.0
        trust: 0.5
        reward: 1.0
        neighbours: 20
        max_rows: 4000
        max_width: 5000
        min_class_rows: 5
        max_binary: 0.25
      word mixture:
      - type: word-mixture
        rounds: 5
        source_rows: 400.0
        smoothing: 0.4
        head_share: 0.3
        sharpness: 3.0
        prior_power: 0.7
        min_skill: 0.5
        max_rows: 4000
        min_class_rows: 50
    selector: null
    handicaps:
      bold mixture: 0.02
  tuned:
  - type: unfreeze
    frozen: 0.5
  - name: source
    losses:
      task:
        type: cross-entropy
        smoothing: 0.0
        order: 0.0
        weight: 1.0
    train:
      batch_size: 16
      domains: both
      balance: 1.0
      epochs: 2
      epoch_length: source
      min_epoch_steps: 40
      max_epoch_steps: 120
      patience: null
      warmup: null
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
  - name: adaptation
    losses:
      task:
        type: cross-entropy
        smoothing: 0.0
        order: 0.0
        weight: 1.0
      teacher:
        type: self-training
        threshold: 0.7
        decay: 0.98
        balance: 0.0
        trusted_accuracy: 0.9
        measured_rows: 600
        share_momentum: 0.9
        min_correction: 0.001
        max_correction: 10.0
        wait: 0.3
        weight: 1.0
    train:
      batch_size: 16
      domains: both
      balance: 1.0
      epochs: 1
      epoch_length: source
      min_epoch_steps: 40
      max_epoch_steps: 120
      patience: null
      warmup: null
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
  enough: 0.55
  min_rows: 1000
  max_rows: 1000
callbacks: []
follow_up: {}
seed: 0
device: auto
