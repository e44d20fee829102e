description: DAML over a hub encoder, at 3,000 rows a domain
extends: _setup.yaml
recipes: [naive-pretrained, daml-pretrained]
baseline: naive-pretrained
domains:
  yelp: {data: yelp, rows: 3000}
  clothing: {data: clothing, rows: 3000}
  instruments: {data: instruments, rows: 3000}
shared_corpus: false
curve_points: 0
minutes_a_run: 0.5
