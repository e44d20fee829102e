"""Tiny models that take the place of the hub's."""

import re

import numpy as np
import pytest
import torch

import dakit
from dakit.hub import Checkpoint
from dakit_plugins.images.preprocessor import ImagePaths
from dakit_plugins.images.stand_in import StandInPaths
from dakit_plugins.pretrained.pieces import Pieces
from dakit_plugins.pretrained.stand_in import StandInPieces
from dakit_plugins.pseudo_labels.entailment import Entailment
from dakit_plugins.words.hub import HubVectors
from dakit_plugins.words.vectors import RandomVectors

SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
WORDS = "the soup was good bad and bread service there today query : . ,".split()  # noqa: SIM905
LETTERS = "abcdefghijklmnopqrstuvwxyz"


def _judge_by_opinion_words(judge, rows):
    opinions = ("bad|awful", "there|described", "good|lovely")
    return np.float32([[bool(re.search(words, text)) for words in opinions] for text in rows.texts])


@pytest.fixture
def no_download(monkeypatch):
    """Shipped recipes get random vectors, tiny backbones and a list of words for the hub's."""
    monkeypatch.setattr(Checkpoint, "version", lambda checkpoint: checkpoint.revision or "main")
    monkeypatch.setattr(Pieces, "load", StandInPieces.load)
    monkeypatch.setattr(ImagePaths, "load", StandInPaths.load)
    monkeypatch.setattr(Entailment, "ask", _judge_by_opinion_words)
    monkeypatch.setattr(HubVectors, "lookup", RandomVectors.lookup)


def text_model(folder, family="bert", words=WORDS, loader="AutoModel", seed=0, **settings):
    """Saves a random model whose tokenizer spells out other words letter by letter."""
    import transformers

    pieces = dict.fromkeys([*SPECIAL, *words, *LETTERS, *(f"##{letter}" for letter in LETTERS)])
    vocabulary = {piece: number for number, piece in enumerate(pieces)}
    transformers.BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    sizes |= {"vocab_size": len(pieces), "intermediate_size": 32, "initializer_range": 0.3}
    torch.manual_seed(seed)
    config = transformers.AutoConfig.for_model(family, **sizes | settings)
    getattr(transformers, loader).from_config(config).save_pretrained(folder)
    return str(folder)


def image_model(folder, family="dinov2", seed=0):
    """Saves a random backbone for images of 16 pixels a side."""
    from transformers import AutoConfig, AutoModel

    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    sizes |= {"intermediate_size": 32, "patch_size": 8, "image_size": 32, "initializer_range": 0.2}
    if family == "resnet":
        sizes = {"embedding_size": 8, "hidden_sizes": [8, 16], "depths": [1, 1]}
    torch.manual_seed(seed)
    AutoModel.from_config(AutoConfig.for_model(family, **sizes)).save_pretrained(folder)
    return str(folder)


def documents(*texts):
    return dakit.Rows("documents", {"texts": texts})


def aspects(text, span, *other_mentions):
    return dakit.Rows(
        "aspects", {"texts": (text,), "aspects": (span,), "mentions": ((*other_mentions, span),)}
    )
