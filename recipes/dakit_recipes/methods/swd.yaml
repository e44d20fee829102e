description: MCD with the sliced Wasserstein discrepancy between its heads (Lee et al. 2019)
extends: mcd
losses:
  gap: {type: sliced-discrepancy, weight: {type: ramp, to: 1, epochs: 3}}
