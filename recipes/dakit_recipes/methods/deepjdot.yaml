description: Optimal transport of features and labels together (Damodaran et al. 2018)
extends: naive
losses:
  align: {type: joint-transport, weight: {type: ramp, to: 0.1, epochs: 3}}
when:
  features: &vectors {losses: {align: {weight: {to: 0.3}}}}
  images: *vectors
