description: A small pretrained transformer, or an MLP on features, then self-training on the target
extends: auto-small-source
when:
  aspects:
    losses: {teacher: {type: zero-shot, balance: 0.5}}
  documents:
    losses: {teacher: {type: self-training}}
  features:
    losses: {teacher: {type: self-training, weight: 2, threshold: 0.8}}
