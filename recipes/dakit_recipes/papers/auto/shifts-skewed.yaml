description: The pairs of `shifts`, with the target's classes thinned unequally
extends: shifts.yaml
skewed: 0.15
