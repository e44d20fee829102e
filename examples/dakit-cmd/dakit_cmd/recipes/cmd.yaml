description: Central moment discrepancy (Zellinger et al. 2017)
extends: naive
losses:
  align: {type: cmd, weight: 1}
