description: DAML's adversaries and probers over a frozen hub encoder
extends: naive-pretrained
groups: 2
losses:
  align: {type: grl, hidden: 64, strength: 0.03}
  mutual: {type: probers, weight: 1}
