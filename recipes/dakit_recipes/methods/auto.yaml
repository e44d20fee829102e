description: auto-small with larger models, which train for longer on a large source
extends: [auto-small, auto-source]
when:
  aspects:
    losses: {teacher: {model: facebook/bart-large-mnli}}
