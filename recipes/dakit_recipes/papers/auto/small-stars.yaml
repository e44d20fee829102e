description: auto-small on star ratings
extends: _setup.yaml
domains: [yelp, clothing, instruments]
minutes_a_run: 12
quick:
  pairs: [instruments:yelp, yelp:clothing, clothing:instruments]
  target_rows: 1500
  minutes_a_run: 6
