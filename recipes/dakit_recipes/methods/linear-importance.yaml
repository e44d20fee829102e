description: A linear head on source rows weighted to resemble the target (Shimodaira 2000)
extends: linear
stages: [importance-weights, logistic, temperature]
when:
  regression:
    stages: [importance-weights, ridge]
