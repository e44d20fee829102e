description: The encoder adapts to the target under a fixed classifier (Liang et al. 2020)
extends: naive-batch-norm
stages:
  - {name: source}
  - name: adaptation
    losses:
      task: null
      information: information-maximisation
      centroids: {type: centroid-labels, weight: 0.3}
    phases: [{update: [encoder]}]
    train: {domains: target, epochs: 10, warmup: 0, selector: last}
