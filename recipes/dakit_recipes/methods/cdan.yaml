description: Conditional domain-adversarial training (Long et al. 2018)
extends: naive
losses:
  align: {type: cdan, hidden: 100, strength: {type: sigmoid-ramp, to: 0.1, epochs: 3}}
when:
  features: &vectors {losses: {align: {strength: 1}}}
  images: *vectors
