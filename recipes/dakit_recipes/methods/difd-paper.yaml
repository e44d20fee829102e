description: >-
  DIFD to the letter (Hu et al. 2019), but on the default vectors unless given the paper's GloVe:
  'encoder.over.over.vectors={type: file, path: glove.6B.100d.txt}'
encoder:
  type: aspect-attention
  softmax: false
  over:
    type: context-allocation
    over: {type: bilstm, hidden: 64, positions: 1, tune_vectors: true, vectors: {type: hub}}
head: {type: mlp, hidden: 64}
losses:
  # The paper gives neither weight.
  align: {type: flipped-adversary, fresh: true, weight: 1}
  aspects: {type: aspect-detection, weight: 1}
train:
  batch_size: 32
  epochs: 100
  patience: 10
  optimizer: {type: sgd, lr: 0.01}
  selector: {type: source-accuracy}
  precision: float32
