"""A kind of parameter that optimisers may treat apart."""

from torch import nn


class WordWeights(nn.Parameter):
    """A row of weights for each word or other sparse feature, of which a batch reads only a few."""
