description: GCAE, gated convolutions (Xue and Li 2018); source only
extends: at-lstm
encoder: {type: gated-convolution, filters: 100, dropout: 0.5, vectors: {type: hub}}
