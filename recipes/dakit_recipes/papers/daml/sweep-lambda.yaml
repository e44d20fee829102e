description: The weight of mutual learning, lambda_M (figure 4b of Xue et al. 2020)
extends: _setup.yaml
recipes: [daml]
sweep: {losses.mutual.weight: [0, 0.2, 1, 5]}
published_note: The paper only plots this. It finds weights from 1 to 5 best, and 0 worse.
