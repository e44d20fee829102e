description: Fits frozen features or fine-tunes, as the source needs; adapts where
  the target gains
extends: null
modality:
  type: features
  roles: null
  max_categories: 100
  min_category_rows: 3
  text_width: 256
  decimal: null
  dates: null
data:
  source_labels: {}
  target_labels: {}
  max_rows: null
  max_adapted_rows: 3200
  validation_share: 0.1
  max_validation_rows: 400
  corpus: []
encoder:
  type: scaled-features
  scale: auto
  clip: 8.0
  max_features: 5000
  corruption: 0.3
head:
  type: linear
  dropout: 0.1
  max_norm: null
heads: 1
predictor:
  type: best-group
  remove_prior: 0.0
  use: null
precision: auto
task:
  type: classification
groups: 1
stages:
- type: corrected
  head:
    type: stack
    heads:
    - type: forest
      trees: 3
      min_leaf_rows: 3
      max_leaves: 2048
      max_rows: 20000
      split_columns: null
      balance: 0.0
      smoothing: 0.02
    - type: logistic
      strength: null
      balance: 0.0
      standardise: false
      tolerance: 0.0001
    folds: 5
    enough_rows: 1000
    sharpness: 2.0
    min_gain: 0.01
callbacks: []
follow_up: {}
seed: 0
device: auto
