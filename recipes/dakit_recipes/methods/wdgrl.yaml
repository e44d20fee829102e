description: Wasserstein distance guided representation learning (Shen et al. 2018)
extends: naive
losses:
  align: {type: wasserstein, steps: 5, penalty: 10, weight: 0.01}
when:
  features: &vectors {losses: {align: {weight: 0.03}}}
  images: *vectors
