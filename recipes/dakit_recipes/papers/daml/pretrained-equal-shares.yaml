description: DAML over a hub encoder, on targets thinned to their source's class shares
extends: pretrained.yaml
target_shares: source
