description: DAML as its paper describes it (Xue et al. 2020), where the authors' code differs
encoder: {type: han, cell: gru, hidden: 100, vectors: {type: word2vec, width: 200}}
head: {type: linear}
groups: 2
losses:
  align: {type: grl, hidden: 100, strength: 0.005, weight: 1}
  mutual: {type: probers, weight: 1}
phases:
  - {groups: in-turn}
train:
  batch_size: 50
  epochs: 10
  epoch_length: smaller
  optimizer: {type: adam, lr: 1e-3}
  selector: {type: source-accuracy}
  precision: float32
