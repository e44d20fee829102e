"""Any number of distinct reviews, recombined from the sentences of real ones."""

import csv
import re
from pathlib import Path

import numpy as np
import pandas as pd

import dakit


def write_reviews(path: Path, domain: str, rows: int, most_sentences: int | None = None) -> Path:
    """Each takes the rating and the number of sentences of a real review."""
    table, labels = dakit.read(domain)
    assert labels is not None
    reviews = [re.split(r"(?<=[.!?])\s+", text) for text in table["text"]]
    by_label = {label: list[str]() for label in set(labels)}
    for sentences, label in zip(reviews, labels, strict=True):
        by_label[label] += sentences
    random, seen = np.random.default_rng(rows), set[int]()
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["text", "label"])
        while len(seen) < rows:
            model = random.integers(len(reviews))
            pool, count = by_label[labels[model]], max(len(reviews[model][:most_sentences]), 2)
            text = " ".join(pool[i] for i in random.integers(len(pool), size=count))
            if hash(text) not in seen:
                seen.add(hash(text))
                writer.writerow([text, labels[model]])
    return path


def write_aspects(path: Path, domain: str, rows: int) -> Path:
    """Each is a real row with the first words of another added."""
    table, _ = dakit.read(domain)
    texts, aspects = table["text"].tolist(), table["aspect"].tolist()
    pairs = np.random.default_rng(rows).choice(len(texts) ** 2, rows, replace=False)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["text", "aspect"])
        for own, other in zip(*divmod(pairs, len(texts)), strict=True):
            writer.writerow([" ".join([texts[own], *texts[other].split()[:6]]), aspects[own]])
    return path


def sentences(products: tuple[str, str], rows: int) -> pd.DataFrame:
    """Distinct sentences of Amazon reviews, each with its review's label."""
    reviews = pd.concat(x.assign(label=y) for x, y in (dakit.read(f"amazon-{p}") for p in products))
    found = reviews.assign(text=reviews["text"].str.split(r"(?<=[.!?])\s+")).explode("text")
    found = found[found["text"].str.len() > 20].drop_duplicates("text")
    return found.sample(rows, random_state=0).reset_index(drop=True)
