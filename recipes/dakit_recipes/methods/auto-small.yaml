description: A small pretrained transformer, or an MLP on features, then balanced self-training
extends: auto-small-source
when:
  aspects:
    stages:
      - {name: source, train: {epochs: 2}}
      - {name: adaptation, losses: {teacher: {type: zero-shot, balance: 0.5}}}
  documents:
    stages:
      - {name: source, train: {epochs: 2}}
      - {name: adaptation, losses: {teacher: {type: self-training, balance: 1}}}
  features:
    stages:
      - {name: source, train: {epochs: 5}}
      - name: adaptation
        losses: {teacher: {type: self-training, weight: 2, threshold: 0.8}}
        train: {epochs: 30, warmup: 30}
