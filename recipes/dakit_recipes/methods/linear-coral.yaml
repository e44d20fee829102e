description: CORAL, then a linear head (Sun et al. 2016)
extends: linear
stages: [coral, logistic, temperature]
when:
  regression:
    stages: [coral, ridge]
