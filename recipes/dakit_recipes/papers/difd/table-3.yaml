description: Variants of DIFD (table 3 of Hu et al. 2019)
extends: _setup.yaml
recipes: [difd-source, asc-at, difd-no-ca, difd-no-at, difd-mmd, difd-coral, difd]
baseline: difd-source
