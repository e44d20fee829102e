# What the experiments on auto and auto-small share. `--quick` gives the reported pairs and sizes.
recipes: [auto-small-source, auto-small]
baseline: auto-small-source
tuning_pairs:
  [restaurants:laptops, clothing:yelp, amazon-books:amazon-kitchen, bow-books:bow-kitchen]
measures: [macro_f1, accuracy, rmse]
curve_points: 0
quick: {}
