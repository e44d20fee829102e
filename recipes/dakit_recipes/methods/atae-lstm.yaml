description: ATAE-LSTM, which also feeds the aspect to the LSTM (Wang et al. 2016); source only
extends: at-lstm
encoder: {aspect_input: true}
