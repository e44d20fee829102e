description: Logistic or ridge regression on frozen features, the baseline of the direct fits
stages: [logistic, temperature]
when:
  aspects:
    encoder: {type: transformer, frozen: 1}
  documents:
    encoder: {type: transformer, frozen: 1}
  features:
    encoder: {type: scaled-features}
  regression:
    stages: [ridge]
