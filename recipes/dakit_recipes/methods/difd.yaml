description: Domain-invariant feature distillation (Hu et al. 2019), with tuned settings
encoder:
  type: aspect-attention
  softmax: true
  over:
    type: context-allocation
    over: {type: bilstm, hidden: 64, positions: 0.1, dropout: 0.5, vectors: {type: hub}}
head: {type: mlp, hidden: 64, dropout: 0.3}
losses:
  align: {type: flipped-adversary, weight: {type: ramp, to: 0.03, epochs: 5}}
  aspects: {type: aspect-detection, weight: 0.1}
train:
  batch_size: 32
  balance: 1
  epochs: 15
  warmup: 10
  optimizer: {type: adam, lr: 4e-3}
  lr_scale: {type: decay}
  selector: {type: source-macro-f1}
  threads: 1
