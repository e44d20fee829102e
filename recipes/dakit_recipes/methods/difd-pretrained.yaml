description: DIFD's context allocation, adversary and aspect detection on a hub encoder
extends: naive-pretrained
encoder:
  type: aspect-attention
  over:
    type: context-allocation
    over: {type: transformer, model: intfloat/e5-small-v2, frozen: 0.5}
losses:
  align: {type: flipped-adversary, lr: 1e-3, weight: {type: ramp, to: 0.03, epochs: 1}}
  aspects: {type: aspect-detection, weight: 0.1}
train: {batch_size: 32}
