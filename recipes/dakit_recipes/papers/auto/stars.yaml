description: auto on star ratings
extends: small-stars.yaml
recipes: [auto-source, auto]
baseline: auto-source
minutes_a_run: 40
quick:
  pairs: [clothing:instruments]
  minutes_a_run: 15
