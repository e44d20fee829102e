description: The domain on which the probers learn (table 3 of Xue et al. 2020)
extends: _setup.yaml
recipes:
  probers on target: daml
  probers on source: {recipe: daml, overrides: {losses.mutual.domain: source}}
  probers on both: {recipe: daml, overrides: {losses.mutual.domain: both}}
baseline: probers on source
published_pairs: [yelp:imdb, imdb:yelp, cd:electronics, electronics:cd, mean]
published:
  probers on target:
    accuracy: [56.3, 52.8, 66.9, 67.0, 60.8]
    rmse: [0.822, 0.904, 1.068, 0.922, 0.929]
  probers on source:
    accuracy: [52.1, 51.4, 65.2, 66.9, 58.9]
    rmse: [0.895, 0.890, 1.085, 0.942, 0.953]
  probers on both:
    accuracy: [54.6, 53.1, 66.3, 66.4, 60.1]
    rmse: [0.827, 0.852, 1.015, 0.946, 0.910]
