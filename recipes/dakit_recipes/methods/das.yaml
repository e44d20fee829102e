description: Domain-adaptive semi-supervised learning (He et al. 2018)
extends: naive
# The paper's weights for unequal classes, for which it also balances its batches. Here the two
# terms that reinforce predictions are balanced instead, so that the batches stay those of naive.
losses:
  align: {type: mean-kl, positive: softplus, weight: 200}
  entropy: {type: entropy, balance: 1, weight: {type: gaussian-ramp, to: 0.2, epochs: 9}}
  ensemble: {type: temporal-ensemble, balance: 1, weight: {type: gaussian-ramp, to: 0.72, epochs: 9}}
when:
  features: &vectors {losses: {align: {weight: 20}}}
  images: *vectors
