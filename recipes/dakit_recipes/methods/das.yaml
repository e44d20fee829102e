description: Domain-adaptive semi-supervised learning (He et al. 2018)
extends: naive
# Far below the paper's weights, at which HAN collapses to one class on the target.
losses:
  align: {type: mean-kl, weight: 0.2}
  entropy: {type: entropy, weight: {type: gaussian-ramp, to: 0.02, epochs: 10}}
  ensemble: {type: temporal-ensemble, weight: {type: gaussian-ramp, to: 0.1, epochs: 30}}
