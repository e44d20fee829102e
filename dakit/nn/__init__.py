"""Layers and functions that plugins share."""

from dakit.nn.arrays import Array, as_array, tensor_like
from dakit.nn.attention import AdditiveScore, BilinearScore, tanh_score
from dakit.nn.calibration import calibrating_factor, factor_for_confidence
from dakit.nn.class_scores import discriminant, double_centred
from dakit.nn.distances import sliced_wasserstein, squared_distances
from dakit.nn.divergences import entropy, teaching_loss
from dakit.nn.dropout import Dropout, drop_tokens
from dakit.nn.normalisation import BatchNorm
from dakit.nn.perceptron import feedforward
from dakit.nn.products import Dense, dense, mixed_precision, product
from dakit.nn.recurrent import CellName, Recurrent
from dakit.nn.shares import shares_from_confusion
from dakit.nn.spans import TAGS, Marked
from dakit.nn.tuning import use_tuned_layers
from dakit.nn.word_weights import WordWeights

__all__ = [
    "TAGS",
    "AdditiveScore",
    "Array",
    "BatchNorm",
    "BilinearScore",
    "CellName",
    "Dense",
    "Dropout",
    "Marked",
    "Recurrent",
    "WordWeights",
    "as_array",
    "calibrating_factor",
    "dense",
    "discriminant",
    "double_centred",
    "drop_tokens",
    "entropy",
    "factor_for_confidence",
    "feedforward",
    "mixed_precision",
    "product",
    "shares_from_confusion",
    "sliced_wasserstein",
    "squared_distances",
    "tanh_score",
    "teaching_loss",
    "tensor_like",
    "use_tuned_layers",
]
