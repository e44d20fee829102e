description: auto-small on aspects
extends: _setup.yaml
domains: [restaurants, laptops, twitter]
minutes_a_run: 3
