description: AdaBN, then entropy minimisation that moves only the normalisation (Wang et al. 2021)
extends: naive-batch-norm
stages:
  - {name: source}
  - adabn
  - name: adaptation
    losses: {task: null, entropy: entropy}
    phases: [{update: [norms]}]
    train: {domains: target, epochs: 3, warmup: 0, selector: last, optimizer: {lr: 1e-3}}
