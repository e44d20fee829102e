description: auto-small on shifts between tables
extends: _suite.yaml
minutes_a_run: 0.05
recipes:
  forest: {recipe: auto-small-source, overrides: {stages: [forest]}}
domains:
  heart-cleveland: shifts/heart-cleveland.csv
  heart-hungary: shifts/heart-hungary.csv
  heart-va: shifts/heart-va.csv
  heart-switzerland: shifts/heart-switzerland.csv
  mushrooms-enlarging: shifts/mushrooms-enlarging.csv
  mushrooms-tapering: shifts/mushrooms-tapering.csv
  income-older: shifts/income-older.csv
  income-younger: shifts/income-younger.csv
  digits-mnist: shifts/digits-mnist.npz
  digits-usps: shifts/digits-usps.npz
pairs:
  - heart-cleveland:heart-hungary
  - heart-cleveland:heart-va
  - heart-hungary:heart-switzerland
  - mushrooms-enlarging:mushrooms-tapering
  - mushrooms-tapering:mushrooms-enlarging
  - income-older:income-younger
  - digits-mnist:digits-usps
  - digits-usps:digits-mnist
