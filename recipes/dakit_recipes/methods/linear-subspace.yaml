description: Subspace alignment, then a linear head (Fernando et al. 2013)
extends: linear
stages: [subspace, logistic, temperature]
when:
  regression:
    stages: [subspace, ridge]
