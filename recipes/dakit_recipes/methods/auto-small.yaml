description: A small pretrained transformer, or an MLP on features, then balanced self-training
encoder: {type: transformer, model: intfloat/e5-small-v2, max_tokens: 256, frozen: 0.5}
head: {type: linear, dropout: 0.1}
predictor: {type: best-group, use: teacher}
train:
  batch_size: 32
  balance: 1
  max_epoch_steps: 120
  optimizer: {type: adam, lr: 1e-4}
  lr_scale: {type: decay, rise: 0.1}
  clip_norm: 1
stages:
  - {name: source, train: {epochs: 2}}
  - name: self-training
    losses: {teacher: {type: self-training}}
    train: {epochs: 1, optimizer: {lr: 5e-5}}
when:
  features:
    encoder: {type: feedforward, hidden: 128, dropout: 0.5}
    train: {batch_size: 64, optimizer: {lr: 2e-3}}
    stages:
      - {name: source, train: {epochs: 5}}
      - name: self-training
        losses: {teacher: {type: self-training}}
        train: {epochs: 30, warmup: 30}
