# An ablation's runs are also the checkpoints among which the selectors pick.
extends: _setup.yaml
selectors:
  - source-macro-f1
  - source-accuracy
  - target-entropy
  - information-maximisation
  - importance-weighted
  - deep-embedded-validation
  - neighbourhood-density
  - group-agreement
