description: The source-only baseline of auto-small
encoder:
  type: transformer
  model: intfloat/e5-small-v2
  multilingual: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
  frozen: 1
precision: auto
head: {type: linear, dropout: 0.1}
data: {max_adapted_rows: 3200, max_validation_rows: 400}
train: {batch_size: 16, balance: 1, epochs: 1, min_epoch_steps: 40, max_epoch_steps: 120,
  optimizer: {type: adam, lr: 1e-4}, lr_scale: {type: decay, rise: 0.1}, clip_norm: 1}
stages:
  - &head {type: stack, heads: [&linear {type: logistic, balance: 1, standardise: true, strength: 200}]}
when:
  aspects:
    encoder: {frozen: 0.5}
    train: {batch_size: 32, min_epoch_steps: 30, max_epoch_steps: 100}
    stages: [&source {name: source, train: {epochs: 2}}, {name: adaptation}, temperature]
  documents:
    stages:
      - {type: linear-probe, head: *linear, frozen: [*head], tuned: [unfreeze, *source, {name: adaptation}, temperature]}
    when:
      ratings:
        stages: [{type: linear-probe, head: *linear, frozen: [*head], tuned: [unfreeze, *source, temperature]}]
  features:
    encoder: {type: scaled-features}
    stages: [{type: stack, heads: [{type: forest, balance: 0.5}, {type: logistic, balance: 0.5}]}]
  images: {encoder: {type: image}}
  regression: {stages: [{type: stack, heads: [ridge, forest]}]}
