description: Domain-adaptive semi-supervised learning (He et al. 2018)
extends: naive
# The paper's weights for unequal classes.
losses:
  align: {type: mean-kl, positive: softplus, weight: 200}
  entropy: {type: entropy, balance: 1, weight: {type: gaussian-ramp, to: 0.2, epochs: 9}}
  ensemble: {type: temporal-ensemble, balance: 1, weight: {type: gaussian-ramp, to: 0.72, epochs: 9}}
when:
  # As in the paper. Its baseline there is naive with train.balance=1.
  documents: {train: {balance: 1}}
  features: &vectors {losses: {align: {weight: 20}}}
  images: *vectors
