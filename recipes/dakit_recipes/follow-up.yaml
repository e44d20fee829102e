# What follows a fit, unless a recipe's own `follow_up` says otherwise.
assessors:
  - thresholded-confidence
  - neighbours
  - {type: clusters, start: reference, steps: 1}
  - {type: clusters, start: model, anchor: 0, rounds: 6}
with_labels: [refit-from-labels]
with_new_target:
  - affine-heads
  - type: choose
    candidates:
      mixture: [target-mixture]
      bold mixture: [{type: target-mixture, whitening: 0.25, steps: 2, min_need: 0.75}]
      word mixture: [word-mixture]
    handicaps: {bold mixture: 0.02}
    otherwise: [{type: class-shares, steps: 1, power: 0.5, new_rows: 1000}]
margin: {least: 0.05, per_shift: 0.1, per_disagreement: 0.35, hidden_shift: 0.3}
coverage: 0.9
when:
  regression:
    assessors: [{type: reference, centre: false}, reference, neighbours]
    with_labels: [correct-from-labels]
    with_new_target: [shift-into-range]
