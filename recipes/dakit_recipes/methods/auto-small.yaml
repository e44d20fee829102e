description: Fits frozen features or fine-tunes, as the source needs; adapts where the target gains
extends: auto-small-source
stages:
  - &head {type: stack, heads: [&linear {type: logistic, balance: 1, standardise: true, strength: 200}]}
  - &adapt
    type: choose
    candidates:
      mixture: [target-mixture]
      bold mixture: [{type: target-mixture, whitening: 0.25, steps: 2, min_need: 0.75}]
      word mixture: [word-mixture]
    handicaps: {bold mixture: 0.02}
    otherwise: [&shares {type: class-shares, steps: 1, power: 0.5, new_rows: 1000}]
when:
  aspects:
    stages: [&source {name: source, train: {epochs: 2}, losses: {teacher: null}}, temperature,
      {type: choose, candidates: {self-training: [{name: adaptation}, temperature]}, otherwise: [*shares]}]
    losses: {teacher: {type: zero-shot, balance: 0.5}}
  documents:
    stages:
      - {type: linear-probe, head: *linear, frozen: [*head, *adapt], tuned: [unfreeze, *source, temperature,
         {type: choose, otherwise: [*shares],
          candidates: {self-training: [{name: adaptation, losses: {teacher: self-training}}, temperature]}}]}
    when:
      ratings:  # Easy ones may be topics that were numbered from 1, so they keep the mixtures.
        stages: [{type: linear-probe, head: *linear, frozen: [*head, *adapt],
          tuned: [unfreeze, *source, temperature, onto-scale]}]
  features:
    stages: [{type: stack, heads: [{type: forest, balance: 0.5}, {type: logistic, balance: 0.5}]}, *adapt]
  regression: {stages: [{type: stack, heads: [ridge, forest]}, shift-into-range]}
