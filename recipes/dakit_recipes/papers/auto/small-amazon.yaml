description: auto-small on Amazon reviews
extends: _setup.yaml
domains: [amazon-books, amazon-dvd, amazon-electronics, amazon-kitchen]
measures: [accuracy]
minutes_a_run: 1
quick:
  pairs: [amazon-kitchen:amazon-books, amazon-kitchen:amazon-dvd, amazon-kitchen:amazon-electronics]
  target_rows: 1000
  minutes_a_run: 1
