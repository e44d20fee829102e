description: auto on aspects
extends: small-aspects.yaml
recipes: [auto-source, auto]
baseline: auto-source
minutes_a_run: 11
quick:
  pairs: [laptops:restaurants, restaurants:twitter]
  minutes_a_run: 11
