"""CPU seconds to turn texts into frozen features, against the loop of sentence-transformers.

    python benchmarks/frozen.py FILE [--rows 300] [--rounds 3]

That loop sorts the texts by their characters, pads batches of 32, and takes the mean state.
"""

import argparse
import os
import tempfile
import time
from functools import partial

import numpy as np
import torch
from timing import in_turns, show
from transformers import AutoModel, AutoTokenizer

import dakit
from dakit.utils.cache import RowCache
from dakit.utils.precision import products_in
from dakit_plugins.pretrained.encoder import Transformer

MODEL, PREFIX, MAX_TOKENS, BATCH = "intfloat/e5-small-v2", "query: ", 256, 32


@torch.inference_mode()
def padded(tokenizer, model, texts):
    order, features = np.argsort([-len(text) for text in texts]), []
    for start in range(0, len(texts), BATCH):
        batch = [PREFIX + texts[row] for row in order[start : start + BATCH]]
        inputs = tokenizer(
            batch, padding=True, truncation=True, max_length=MAX_TOKENS, return_tensors="pt"
        )
        mask = inputs["attention_mask"][..., None]
        features.append((model(**inputs).last_hidden_state.float() * mask).sum(1) / mask.sum(1))
    return torch.cat(features)[order.argsort()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--rows", type=int, default=300)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    texts = tuple(dict.fromkeys(dakit.read(options.file)[0]["text"]))[: options.rows]
    rows, encoder = dakit.Rows("documents", {"texts": texts}), Transformer(MODEL, frozen=1)
    pieces, tokenizer = encoder.preprocessor(), AutoTokenizer.from_pretrained(MODEL)

    def ours(dtype, warm):
        if not warm:
            path.unlink(missing_ok=True)
        encoder.feature_cache = RowCache(0, path)
        with products_in(dtype):
            return dakit.Network(encoder, []).encode(pieces(rows))

    with tempfile.TemporaryDirectory() as os.environ["DAKIT_CACHE"]:
        pieces.fit(dakit.Corpus([rows]))
        encoder.setup(pieces)
        path = encoder.feature_cache.path
        show("format", "padded loop", "dakit", "speed-up", "dakit, from the disk cache")
        for dtype in (torch.float32, torch.bfloat16):
            model = AutoModel.from_pretrained(MODEL, dtype=dtype)
            contenders = {
                "padded": partial(padded, tokenizer, model, texts),
                "cold": partial(ours, dtype, warm=False),
                "warm": partial(ours, dtype, warm=True),
            }
            theirs, cold, warm = in_turns(contenders, options.rounds, time.process_time).values()
            show(dtype, theirs, cold, theirs / cold, warm)


if __name__ == "__main__":
    main()
