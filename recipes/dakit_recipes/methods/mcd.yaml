description: Maximum classifier discrepancy (Saito et al. 2018)
extends: naive
heads: 2
losses:
  gap: {type: head-discrepancy, weight: {type: ramp, to: 1, epochs: 3}}
phases:
  - {minimise: {task: 1}}
  - {minimise: {task: 1, gap: -1}, update: [heads]}
  - {minimise: {gap: 1}, update: [encoder], repeat: 2}
when:
  features: &vectors {losses: {gap: {weight: {to: 0.05}}}}
  images: *vectors
