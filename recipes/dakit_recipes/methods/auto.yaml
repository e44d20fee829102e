description: auto-small with larger models
extends: [auto-small, auto-source]
when:
  aspects:
    losses: {teacher: {model: facebook/bart-large-mnli}}
