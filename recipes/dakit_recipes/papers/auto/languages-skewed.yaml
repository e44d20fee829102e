description: The pairs of `languages`, with the target's classes thinned unequally
extends: languages.yaml
skewed: 0.15
