description: The strength of the gradient reversal, eta (figure 4a of Xue et al. 2020)
extends: _setup.yaml
recipes: [daml]
sweep: {losses.align.strength: [0, 0.001, 0.005, 0.05]}
published_note: The paper only plots this. It finds that DAML does worse with eta at 0.
