description: The source-only baseline of difd-pretrained
extends: difd-pretrained
losses:
  align: null
  aspects: {domains: source}
