description: Per-domain centring, then a linear head
extends: linear
stages: [centre, logistic, temperature]
when:
  regression:
    stages: [centre, ridge]
