description: Domain-adversarial training through gradient reversal (Ganin et al. 2016)
extends: naive
losses:
  align: {type: grl, strength: 0.005}
when:
  aspects: {losses: {align: {strength: 0.03}}}
  features: &vectors {losses: {align: {hidden: 64, strength: 0.3}}}
  images: *vectors
