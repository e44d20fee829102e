description: Minimum class confusion on the target (Jin et al. 2020)
extends: naive
losses:
  confusion: {type: class-confusion, weight: {type: ramp, to: 0.3, epochs: 3}}
when:
  features: &vectors {losses: {confusion: {weight: {to: 3}}}}
  images: *vectors
