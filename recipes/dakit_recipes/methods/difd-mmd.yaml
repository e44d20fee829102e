description: DIFD with the distance between mean features in place of the adversary
extends: difd
losses:
  align: {type: mmd, kernel: linear, weight: 0.025}
