description: Deep adversarial mutual learning (Xue et al. 2020), with the settings of its authors' code
extends: dann
groups: 2
losses:
  mutual: {type: probers, weight: 1}
