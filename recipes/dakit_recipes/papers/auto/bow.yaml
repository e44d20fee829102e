description: auto on bags of words
extends: _setup.yaml
recipes: [naive, dann, auto-source, auto]
baseline: auto-source
domains: [bow-books, bow-dvd, bow-electronics, bow-kitchen]
measures: [accuracy]
minutes_a_run: 0.15
