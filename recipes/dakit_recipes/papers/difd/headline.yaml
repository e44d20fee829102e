description: DIFD against source-only training
extends: table-2.yaml
recipes: [difd-source, difd]
