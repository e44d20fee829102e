description: A linear head, corrected for the target's class shares by EM (Saerens et al. 2002)
extends: linear
stages: [logistic, temperature, class-shares]
