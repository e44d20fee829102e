description: Entropy minimisation on the target (Grandvalet and Bengio 2004)
extends: naive
losses:
  entropy: {type: entropy, balance: 1, weight: {type: ramp, to: 0.1, epochs: 3}}
when:
  features: &vectors {losses: {entropy: {alignment: 1}}}
  images: *vectors
