description: auto-small on shifts between tables whose label is a number
extends: _suite.yaml
minutes_a_run: 0.1
recipes:
  logistic: null
  ridge: {recipe: auto-small-source, overrides: {stages: [ridge]}}
  centred: {overrides: {stages: [centre, ridge]}}
  forest: {recipe: auto-small-source, overrides: {stages: [forest]}}
overrides: {task: regression}
measures: [rmse, mae]
domains:
  wine-white: shifts/wine-white.csv
  wine-red: shifts/wine-red.csv
  grades-gp: shifts/grades-gp.csv
  grades-ms: shifts/grades-ms.csv
  bikes-2011: shifts/bikes-2011.csv
  bikes-2012: shifts/bikes-2012.csv
pairs:
  - wine-white:wine-red
  - wine-red:wine-white
  - grades-gp:grades-ms
  - bikes-2011:bikes-2012
