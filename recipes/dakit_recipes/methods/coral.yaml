description: Deep CORAL, which matches the domains' covariances (Sun and Saenko 2016)
extends: naive
losses:
  align: {type: coral, weight: 1000}
