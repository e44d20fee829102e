# Every recipe extends this one, unless it says `extends: null`.
head: {type: linear}
losses:
  task: {type: cross-entropy}
train:
  optimizer: {type: adam}
  selector: {type: source-macro-f1}
predictor: {type: best-group}
