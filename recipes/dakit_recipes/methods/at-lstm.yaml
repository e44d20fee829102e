description: AT-LSTM, an LSTM with attention to the aspect (Wang et al. 2016); source only
extends: difd-source
encoder: {type: attention-lstm, hidden: 128, dropout: 0.5, vectors: {type: hub}}
head: {type: linear, dropout: 0.3}
losses:
  aspects: null
