description: The sliced Wasserstein distance between the domains' features
extends: naive
losses:
  align: {type: sliced-wasserstein, weight: {type: ramp, to: 1, epochs: 3}}
when:
  features: &vectors {losses: {align: {weight: {to: 3}}}}
  images: *vectors
