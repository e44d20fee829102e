description: DIFD on a hub encoder
extends: _setup.yaml
recipes: [difd-pretrained-source, difd-pretrained]
baseline: difd-pretrained-source
curve_points: 0
minutes_a_run: 2
