description: The parts of auto-small, on bags of words, beside other methods
extends: _ablation.yaml
domains: [bow-books, bow-kitchen]
pairs: [bow-books:bow-kitchen]
recipes:
  auto-small-source: auto-small-source
  auto-small: auto-small
  equal class shares: {recipe: auto-small, overrides: {losses.teacher.balance: 1}}
  no threshold: {recipe: auto-small, overrides: {losses.teacher.threshold: 0}}
  no moving average: {recipe: auto-small, overrides: {losses.teacher.decay: 0}}
  no dropout: {recipe: auto-small, overrides: {encoder.dropout: 0}}
  naive: naive
  dann: dann
  mmd: mmd
  coral: coral
  entropy: entropy
  mcc: mcc
  bnm: bnm
  vat: vat
minutes_a_run: 0.1
