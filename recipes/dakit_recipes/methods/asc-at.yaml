description: DIFD without context allocation or aspect detection, the paper's ASC+AT
extends: difd
encoder:
  over: {type: bilstm, hidden: 64, positions: 0.1, dropout: 0.5, vectors: {type: hub}}
losses:
  aspects: null
