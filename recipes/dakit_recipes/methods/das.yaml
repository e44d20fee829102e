description: Domain-adaptive semi-supervised learning (He et al. 2018)
extends: naive
losses:
  align: {type: mean-kl, weight: 1}
  entropy: {type: entropy, weight: 0.2}
  ensemble: {type: temporal-ensemble, weight: {type: gaussian-ramp, to: 3, epochs: 30}}
