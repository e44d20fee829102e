description: The parts of auto-small, on star ratings
extends: _ablation.yaml
domains: [clothing, yelp]
pairs: [clothing:yelp]
recipes:
  auto-small-source: auto-small-source
  auto-small: auto-small
  frozen: {recipe: auto-small, overrides: {stages.0.enough: 0}}
  as unordered classes: {recipe: auto-small, overrides: {task: classification}}
target_rows: 1500
minutes_a_run: 3
