description: DIFD without context allocation, the paper's DIFD-CA
extends: asc-at
losses:
  aspects: {type: aspect-detection, weight: 0.1}
