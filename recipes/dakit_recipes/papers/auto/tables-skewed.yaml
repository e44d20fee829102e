description: The pairs of `tables`, with the target's classes thinned unequally
extends: tables.yaml
skewed: 0.15
