description: Logistic or ridge regression on frozen features, the baseline of the direct fits
stages: [logistic, temperature]
when:
  aspects: &texts
    encoder:
      type: transformer
      multilingual: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
      frozen: 1
  documents: *texts
  features:
    encoder: {type: scaled-features}
  images:
    encoder: {type: image, frozen: 1}
    precision: auto
  regression:
    stages: [ridge]
