description: Two DANNs whose classifiers teach each other (Zhang et al. 2018), the DAML paper's ML
extends: dann
groups: 2
losses:
  mutual: {type: mutual-learning, weight: 0.2}
