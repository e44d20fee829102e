description: DAML against source-only training
extends: table-2.yaml
recipes: [naive, daml]
minutes_a_run: 4
