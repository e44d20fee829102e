description: CORAL, then a linear head (Sun et al. 2016)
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
  max_adapted_rows: null
  validation_share: 0.1
  max_validation_rows: null
  corpus: []
encoder:
  type: scaled-features
  scale: auto
  clip: 8.0
  max_features: 5000
  corruption: 0.3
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
  type: regression
groups: 1
stages:
- type: coral
  shrinkage: null
  max_width: 5000
- type: ridge
  strength: null
  balance: 0.0
  standardise: false
callbacks: []
follow_up: {}
seed: 0
device: auto
