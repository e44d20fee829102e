description: Plain pseudo-labelling of confident target rows (Lee 2013)
extends: naive
losses:
  pseudo: {type: pseudo-labels, weight: {type: ramp, to: 1, epochs: 3}}
when:
  features: &vectors {losses: {pseudo: {alignment: 1, threshold: 0.7}}}
  images: *vectors
