description: Targets of tweets, 3 classes; some text is offensive
credit: Labelled by Dong et al. 2014
files:
  train.raw:
    url: https://raw.githubusercontent.com/songyouwei/ABSA-PyTorch/9a7c6c1c993ad772d5f439d32af4899b6698ea67/datasets/acl-14-short-data/train.raw
    sha256: d33db1cf553ec0b65c4b503e736f10cb1a810d451ae466f5244724a61c935a8e
  test.raw:
    url: https://raw.githubusercontent.com/songyouwei/ABSA-PyTorch/9a7c6c1c993ad772d5f439d32af4899b6698ea67/datasets/acl-14-short-data/test.raw
    sha256: bd93efaf67adc9c06c1f220a4f1e1a1122b5716573e9d62088cab64b1aa465b5
