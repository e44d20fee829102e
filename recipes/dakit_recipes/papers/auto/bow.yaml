description: auto on bags of words
extends: _setup.yaml
recipes:
  naive: {recipe: naive, overrides: {train.optimizer.momentum: 0.9}}
  dann: {recipe: dann, overrides: {train.optimizer.momentum: 0.9, losses.align.strength: 1}}
  auto-source: auto-source
  auto: auto
baseline: auto-source
domains: [bow-books, bow-dvd, bow-electronics, bow-kitchen]
measures: [accuracy]
minutes_a_run: 0.15
