description: Virtual adversarial training on the target (Miyato et al. 2017)
extends: naive
losses:
  smooth: {type: virtual-adversary, weight: {type: ramp, to: 0.3, epochs: 3}}
when:
  features:
    losses: {smooth: {radius: 0.1, probe: 0.1}}
