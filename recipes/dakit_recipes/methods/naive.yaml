description: Source-only training, the baseline of every general method
head: {type: linear}
train:
  batch_size: 50
  epochs: 10
  max_epoch_steps: 200
  optimizer: {type: adam, lr: 1e-3}
  selector: {type: source-accuracy}
when:
  documents:
    encoder: {type: han, hidden: 100, vectors: {type: word2vec}}
  aspects:
    encoder: {type: aspect-attention, over: {type: bilstm, positions: 0.1, dropout: 0.3}}
    train: {batch_size: 32, epochs: 15, optimizer: {lr: 2e-3}, selector: {type: source-macro-f1}}
