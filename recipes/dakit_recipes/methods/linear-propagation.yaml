description: A linear head on labels spread over a graph of neighbours (Zhou et al. 2004)
extends: linear
stages: [label-propagation]
