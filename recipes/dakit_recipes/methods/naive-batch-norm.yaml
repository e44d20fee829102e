description: naive with batch normalisation, the source-only baseline of adabn, tent and shot
extends: naive
when:
  aspects:
    encoder:
      type: bottleneck
      over: {type: aspect-attention, over: {type: bilstm, positions: 0.1, dropout: 0.5}}
  documents:
    encoder: {type: bottleneck, over: {type: han, hidden: 100, vectors: {type: word2vec}}}
  features:
    encoder: {norm: batch}
