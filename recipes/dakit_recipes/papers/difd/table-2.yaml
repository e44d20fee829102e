description: DIFD and its baselines (table 2 of Hu et al. 2019)
extends: _setup.yaml
recipes: [at-lstm, atae-lstm, memnet, ian, ram, gcae, iatn, difd-source, difd]
baseline: difd-source
