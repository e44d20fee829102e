description: The headline, on targets thinned to their source's class shares
extends: _setup.yaml
recipes: [naive, daml]
baseline: naive
target_shares: source
