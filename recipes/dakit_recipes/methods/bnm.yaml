description: Batch nuclear-norm maximisation on the target (Cui et al. 2020)
extends: naive
losses:
  spread: {type: nuclear-norm, weight: {type: ramp, to: 1, epochs: 3}}
when:
  features: &vectors {losses: {spread: {weight: {to: 3}}}}
  images: *vectors
