description: The headline, on targets thinned to the equal class shares that DIFD trains under
extends: headline.yaml
target_shares: equal
