description: Proxy A-distances (figures 4 and 5 of Hu et al. 2019)
extends: _setup.yaml
recipes: [asc-at, difd]
baseline: asc-at
measures: [distance_features, distance_specific]
published_note: >-
  The paper only plots these. It finds DIFD's features closer than those of ASC+AT on five pairs,
  and its domain-specific states further apart on four.
