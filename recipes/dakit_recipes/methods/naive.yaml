description: Source-only training, the baseline of every general method
head: {type: linear}
train:
  batch_size: 50
  epochs: 10
  min_epoch_steps: 30
  max_epoch_steps: 200
  warmup: 3
  optimizer: {type: adam, lr: 1e-3}
  selector: {type: source-accuracy}
when:
  documents:
    encoder: {type: han, hidden: 100, vectors: {type: word2vec}}
  features:
    encoder: {type: feedforward, hidden: 128, dropout: 0.5}
    train: {batch_size: 64, epochs: 20, warmup: 10, lr_scale: {type: decay},
      optimizer: {weight_decay: 1e-3, momentum: 0}}
  aspects:
    encoder: {type: aspect-attention, over: {type: bilstm, positions: 0.1, dropout: 0.5}}
    head: {dropout: 0.3}
    train:
      {batch_size: 32, balance: 1, epochs: 15, warmup: 10, optimizer: {lr: 4e-3},
       lr_scale: {type: decay}, selector: {type: source-macro-f1}, threads: 1}
  images:
    encoder: {type: bottleneck, dropout: 0.5, over: {type: image, frozen: 1}}
    precision: auto
    train: {optimizer: {momentum: 0}}
  regression:
    train: {balance: 0, selector: {type: source-error}}
