description: Batch normalisation takes the target's statistics (Li et al. 2016)
extends: naive-batch-norm
stages: [{name: source}, adabn]
