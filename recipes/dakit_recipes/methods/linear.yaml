description: Logistic or ridge regression on frozen features, the baseline of the direct fits
stages: [logistic, temperature]
when:
  aspects:
    encoder: {type: transformer, frozen: 1}
  documents:
    encoder: {type: transformer, frozen: 1}
  features:
    encoder: {type: scaled-features}
  images:
    encoder: {type: image, frozen: 1}
    precision: auto
  regression:
    stages: [ridge]
