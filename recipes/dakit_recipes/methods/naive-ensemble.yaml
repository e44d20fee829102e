description: Two independent DANNs whose probabilities are averaged, the DAML paper's NE
extends: dann
groups: 2
predictor: {type: ensemble}
