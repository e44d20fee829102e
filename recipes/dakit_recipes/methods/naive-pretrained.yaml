description: Source-only training of a layer over a frozen hub encoder, the baseline of daml-pretrained
encoder:
  type: bottleneck
  # Batch statistics would be those of both domains in one recipe, and of the source in the other.
  norm: layer
  dropout: 0.1
  over: {type: transformer, model: intfloat/e5-small-v2, frozen: 1}
train:
  batch_size: 50
  epochs: 10
  min_epoch_steps: 30
  max_epoch_steps: 200
  warmup: 10
  optimizer: {type: adam, lr: 4e-3}
  lr_scale: {type: decay}
  selector: {type: source-accuracy}
when:
  regression:
    train: {selector: {type: source-error}}
