description: Entropic optimal transport, then a linear head (Courty et al. 2017)
extends: linear
stages: [transport, logistic, temperature]
when:
  regression:
    stages: [transport, ridge]
