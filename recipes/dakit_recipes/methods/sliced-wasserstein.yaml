description: The sliced Wasserstein distance between the domains' features
extends: naive
losses:
  align: {type: sliced-wasserstein, weight: {type: ramp, to: 1, epochs: 3}}
