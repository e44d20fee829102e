# What the experiments on the suite of shifts share. The files are under DAKIT_DATA. The defaults
# were tuned on all of these pairs. The plain baselines take auto-small's encoder.
recipes:
  logistic: {recipe: auto-small-source, overrides: {stages: [logistic]}}
  centred: {recipe: auto-small-source, overrides: {stages: [centre, logistic]}}
  auto-small-source: auto-small-source
  auto-small: auto-small
baseline: auto-small-source
measures: [macro_f1, accuracy]
seeds: 3
curve_points: 0
quick: {seeds: 1}
