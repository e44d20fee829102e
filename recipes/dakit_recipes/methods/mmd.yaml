description: Multi-kernel maximum mean discrepancy between the domains' features
extends: naive
losses:
  align: {type: mmd, weight: 0.1}
when:
  features: &vectors {losses: {align: {weight: 3}}}
  images: *vectors
