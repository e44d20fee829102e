description: IAN, interactive attention between text and aspect (Ma et al. 2017); source only
extends: at-lstm
encoder: {type: interactive-attention, hidden: 128, dropout: 0.5, vectors: {type: hub}}
