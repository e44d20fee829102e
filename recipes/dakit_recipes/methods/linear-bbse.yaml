description: A linear head, corrected for the target's class shares by BBSE (Lipton et al. 2018)
extends: linear
stages: [logistic, temperature, {type: class-shares, method: bbse}]
