description: Two DANNs whose features are pulled together, the DAML paper's FA
extends: dann
groups: 2
losses:
  mutual: {type: feature-alignment, weight: 1}
when:
  features: &vectors {losses: {mutual: {weight: 0.03}}}
  images: *vectors
