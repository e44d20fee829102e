description: DAML with matched class shares, and as its paper describes it
extends: _setup.yaml
recipes:
  naive: naive
  daml: daml
  daml, matched shares: {recipe: daml, overrides: {losses.align.match_shares: true}}
  naive, GRU: {recipe: naive, overrides: {encoder.cell: gru}}
  daml-paper: daml-paper
baseline: naive
seeds: 1
