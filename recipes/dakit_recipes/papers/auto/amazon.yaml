description: auto on Amazon reviews
extends: small-amazon.yaml
recipes: [auto-source, auto]
baseline: auto-source
minutes_a_run: 3
quick:
  pairs: [amazon-kitchen:amazon-books]
  minutes_a_run: 3
