"""Predicts a CSV file with a plain PyTorch loop: `plain_predict.py MODEL RUN IN OUT`.

It takes the run's vocabulary and has its model's layers and sizes. Rows are sorted by length, so
that batches have little padding. Nothing here uses dakit.
"""

import json
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
import plain
import torch
from safetensors.torch import load_file

WORD = re.compile(r"\w+|[^\w\s]")
BATCH = 64
Predict = Callable[[pd.DataFrame], torch.Tensor]


def vocabulary(run: Path) -> tuple[Callable[[str], list[int]], torch.Tensor]:
    words = json.loads((run / "model.json").read_text())["preprocessor"]["words"]
    numbers = {word: number for number, word in enumerate(words, 1)}
    vectors = load_file(run / "model.safetensors")["preprocessor.table"]
    return lambda text: [numbers.get(word, 0) for word in WORD.findall(text.lower())], vectors


def difd(run: Path) -> Predict:
    number, vectors = vocabulary(run)
    encoder, head = plain.DifdEncoder(vectors).eval(), plain.mlp(128, 3)

    def row(text: str, aspect: str) -> dict[str, torch.Tensor]:
        before, inside, after = map(number, text.partition(aspect))
        marks = torch.tensor([0] * len(before) + [1] * len(inside) + [0] * len(after))[:200]
        return {"word": torch.tensor(before + inside + after)[:200], "aspect": marks, "tag": marks}

    return lambda rows: head(encoder(list(map(row, rows["text"], rows["aspect"])))[0])


def daml(run: Path) -> Predict:
    (number, vectors), group = vocabulary(run), plain.DamlGroup()

    def row(text: str) -> dict[str, Any]:
        sentences = filter(None, map(number, re.split(r"(?<=[.!?])\s+|\n", text)))
        return {"sentences": [torch.tensor(words[:50]) for words in sentences][:40]}

    return lambda rows: group.classifier(
        group(*plain.documents(list(map(row, rows["text"])), vectors))
    )


def transformer(run: Path) -> Predict:
    from transformers import AutoModel, AutoTokenizer

    name, head = "intfloat/e5-small-v2", torch.nn.Linear(384, 3)
    tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name).eval()

    def predict(rows: pd.DataFrame) -> torch.Tensor:
        pairs = rows["text"].tolist(), rows["aspect"].tolist()
        inputs = tokenizer(*pairs, padding=True, truncation=True, return_tensors="pt")
        return head(model(**inputs).last_hidden_state[:, 0])

    return predict


def main(model: str, run: str, data: str, out: str) -> None:
    predict = {"difd": difd, "daml": daml, "auto-small-source": transformer}[model](Path(run))
    table = pd.read_csv(data, keep_default_na=False)
    with torch.inference_mode():
        order = table["text"].str.len().argsort().to_numpy()
        batches = (table.iloc[order[at : at + BATCH]] for at in range(0, len(table), BATCH))
        probabilities = torch.cat([predict(batch).softmax(1) for batch in batches])[order.argsort()]
    table["prediction"] = probabilities.argmax(1).numpy()
    table.join(pd.DataFrame(probabilities.numpy()).add_prefix("p_")).to_csv(out, index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
