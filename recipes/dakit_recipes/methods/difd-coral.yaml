description: DIFD with CORAL in place of the adversary
extends: difd
losses:
  align: {type: coral, weight: 1}
