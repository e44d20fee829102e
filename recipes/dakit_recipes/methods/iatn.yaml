description: IATN, interactive attention with a domain adversary (Zhang et al. 2019)
extends: ian
encoder: {hidden: 64, bidirectional: true}
losses:
  align: {type: grl, reads: states, strength: 0.03}
