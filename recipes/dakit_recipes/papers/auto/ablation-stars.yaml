description: The parts of auto-small, on star ratings
extends: _ablation.yaml
domains: [clothing, yelp]
pairs: [clothing:yelp]
target_rows: 1500
minutes_a_run: 6
