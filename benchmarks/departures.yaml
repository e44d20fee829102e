description: Each of difd's departures from its paper, undone alone, on the tuning pair
domains: [restaurants, laptops]
pairs: [restaurants:laptops]
seeds: 2
measures: [macro_f1]
baseline: difd
recipes:
  difd: difd
  SGD at 0.01: {recipe: difd, overrides: {train.optimizer: {type: sgd, lr: 0.01}, train.lr_scale: 1}}
  full positions: {recipe: difd, overrides: {encoder.over.over.positions: 1}}
  signed attention: {recipe: difd, overrides: {encoder.softmax: false}}
  tuned vectors: {recipe: difd, overrides: {encoder.over.over.tune_vectors: true}}
  no dropout: {recipe: difd, overrides: {encoder.over.over.dropout: 0, head.dropout: 0}}
  natural class shares: {recipe: difd, overrides: {train.balance: 0}}
  adversary weight 1: {recipe: difd, overrides: {losses.align.weight: 1}}
  tagging weight 1: {recipe: difd, overrides: {losses.aspects.weight: 1}}
  recomputed features: {recipe: difd, overrides: {losses.align.fresh: true}}
  selection on accuracy: {recipe: difd, overrides: {train.selector: source-accuracy, train.warmup: 0}}
  float32: {recipe: difd, overrides: {train.precision: float32}}
  difd-paper: difd-paper
