description: Margin disparity discrepancy (Zhang et al. 2019)
extends: naive
losses:
  align: {type: margin-disparity, strength: {type: sigmoid-ramp, to: 0.02, epochs: 3}}
when:
  features: &vectors {losses: {align: {margin: 1, strength: 0.03}}}
  images: *vectors
