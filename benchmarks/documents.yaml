description: All document methods at 3,000 rows a domain
extends: ../recipes/dakit_recipes/papers/daml/table-2.yaml
recipes: [naive, dann, mmd, coral, wdgrl, acan, naive-ensemble, mutual-learning,
  feature-alignment, daml, daml-paper]
pairs: [clothing:yelp, instruments:clothing]
seeds: 1
overrides: {data.max_rows: 3000}
minutes_a_run: 1.5
