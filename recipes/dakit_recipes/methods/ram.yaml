description: RAM, recurrent attention on a memory (Chen et al. 2017); source only
extends: at-lstm
encoder: {type: recurrent-attention, hidden: 64, hops: 3, dropout: 0.5, vectors: {type: hub}}
