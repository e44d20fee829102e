description: The parts of auto-small, on bags of words, beside other methods
extends: _ablation.yaml
domains: [bow-books, bow-kitchen]
pairs: [bow-books:bow-kitchen]
recipes:
  auto-small-source: auto-small-source
  auto-small: auto-small
  no forest: {recipe: auto-small, overrides: {stages.0.heads: [logistic]}}
  one round: {recipe: auto-small, overrides: {stages.1: {type: word-mixture, rounds: 1}}}
  naive: naive
  dann: dann
  mmd: mmd
  coral: coral
  entropy: entropy
  mcc: mcc
  bnm: bnm
  vat: vat
minutes_a_run: 0.1
