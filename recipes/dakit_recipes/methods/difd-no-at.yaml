description: DIFD without adversarial training, the paper's DIFD-AT
extends: difd
losses:
  align: null
