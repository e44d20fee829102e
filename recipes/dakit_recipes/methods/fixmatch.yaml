description: Confident predictions teach strongly perturbed target rows (Sohn et al. 2020)
extends: naive
losses:
  pseudo: {type: fixmatch}
when:
  features: &vectors {losses: {pseudo: {alignment: 1, threshold: 0.7}}}
  images: *vectors
