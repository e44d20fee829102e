description: MemNet, a memory network over the context words (Tang et al. 2016); source only
extends: at-lstm
encoder: {type: memory-network, hops: 3, dropout: 0.5, vectors: {type: hub}}
