description: A linear head on labels carried along a transport plan (Redko et al. 2019)
extends: linear
stages: [label-transport]
