description: The parts of auto-small, on Amazon reviews
extends: _ablation.yaml
domains: [amazon-books, amazon-kitchen]
pairs: [amazon-books:amazon-kitchen]
target_rows: 1500
minutes_a_run: 1
