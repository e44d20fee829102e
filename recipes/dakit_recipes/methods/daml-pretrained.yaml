description: DAML's adversaries and probers on a hub encoder
extends: naive-pretrained
groups: 2
losses:
  align: {type: grl, strength: 0.005}
  mutual: {type: probers, weight: 1}
