# Every recipe extends this one, unless it says `extends: null`.
head: {type: linear}
losses:
  task: {type: cross-entropy}
train:
  optimizer: {type: adam}
  selector: {type: source-macro-f1}
predictor: {type: best-group}
when:
  ratings:
    losses: {task: {order: 1}}
  regression:
    losses: {task: {type: squared-error}}
    train: {selector: {type: source-error}}
