description: Entropy minimisation on the target (Grandvalet and Bengio 2004)
extends: naive
losses:
  entropy: {type: entropy, weight: {type: ramp, to: 0.1, epochs: 3}}
