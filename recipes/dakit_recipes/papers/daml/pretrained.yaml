description: DAML on a hub encoder
extends: _setup.yaml
recipes: [naive-pretrained, daml-pretrained]
baseline: naive-pretrained
shared_corpus: false
target_rows: 3000
curve_points: 0
minutes_a_run: 15
