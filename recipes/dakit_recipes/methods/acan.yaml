description: Adversarial category alignment (Qu et al. 2019)
extends: naive
heads: 2
losses:
  align: {type: mean-kl, positive: softplus, weight: 5}
  gap: {type: head-discrepancy, weight: 0.1}
  graph: {type: neighbour-graph, weight: {type: gaussian-ramp, to: 1.5, epochs: 9}}
phases:
  - {minimise: {task: 1, align: 1}}
  - {minimise: {task: 1, gap: -1}, update: [heads]}
  - {minimise: {task: 1, gap: 1, graph: 1}, update: [encoder], repeat: 2}
