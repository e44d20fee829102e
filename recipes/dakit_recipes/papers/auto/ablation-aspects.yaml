description: The parts of auto-small, on aspects
extends: _ablation.yaml
domains: [restaurants, laptops]
pairs: [restaurants:laptops]
recipes:
  auto-small-source: auto-small-source
  auto-small: auto-small
  no zero-shot model:
    recipe: auto-small
    overrides: {losses.teacher: {type: self-training, balance: 0.5}}
  trust 0.5, balance 0:
    recipe: auto-small
    overrides: {losses.teacher: {trust: 0.5, balance: 0}}
  with a masked language model:
    recipe: auto-small
    overrides: {stages.2.candidates.self-training.0.losses.words: {type: masked-language-model, weight: 0.1}}
minutes_a_run: 2.5
