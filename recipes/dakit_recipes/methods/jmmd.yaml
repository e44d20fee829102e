description: Joint MMD over features and predictions (Long et al. 2017)
extends: naive
losses:
  align: {type: joint-mmd, weight: {type: ramp, to: 0.3, epochs: 3}}
when:
  features: &vectors {losses: {align: {weight: {to: 3}}}}
  images: *vectors
