description: DIFD trained on the source alone, the paper's DIFD(S)
extends: difd
losses:
  align: null
  aspects: {domains: source}
