"""Times each direct fit beside skada's, on 10,000 rows a domain of 384 float32 features.

Both sides solve the same problem on all the rows. A transform is fitted and then applied to both
domains. The times are CPU time, so run it with OMP_NUM_THREADS=1.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import skada
import torch
from sklearn import linear_model
from sklearn.preprocessing import StandardScaler
from timing import in_turns, show

import dakit
from dakit_plugins.direct import heads, importance, propagation, transforms

ROWS, WIDTH, CLASSES = 10_000, 384, 5
STRENGTH, COMPONENTS, TOLERANCE = WIDTH / 10, 128, 0.01
# At this blur a plan takes ten rounds. skada runs them in the log domain, which is its main cost.
BLUR = 0.1


def embeddings() -> dakit.Features:
    """Correlated features whose variances fall off as those of sentence embeddings do."""
    random = np.random.default_rng(0)
    axes = np.linalg.qr(random.normal(size=(WIDTH, WIDTH))).Q
    mixing = axes * np.arange(1, WIDTH + 1)[:, None] ** -0.5
    labels = random.integers(CLASSES, size=ROWS)
    centres = 0.12 * random.normal(size=(CLASSES, WIDTH))[labels]
    source, target = (
        torch.tensor((scale * random.normal(size=(ROWS, WIDTH)) + centres + shift) @ mixing).float()
        for scale, shift in ((1, 0), (1.1, 0.05))
    )
    classes = torch.tensor(labels)
    return dakit.Features(source, classes, source[:0], classes[:0], target, classes=CLASSES)


def applied(transform: dakit.Transform, features: dakit.Features) -> dakit.Features:
    transform.fit(features)
    source, target = transform(features.source, False), transform(features.target, True)
    return replace(features, source=source, target=target)


def contests() -> dict[str, tuple[Callable[[], Any], Callable[[], Any]]]:
    """dakit's and skada's way to do each thing."""
    features = embeddings()
    numbers = replace(features, labels=features.source.sum(1), classes=0)
    rows, domain = torch.cat([features.source, features.target]).numpy(), np.repeat([1, -2], ROWS)
    classes = np.concatenate([features.labels, np.full(ROWS, -1)])
    amounts = np.concatenate([numbers.labels, np.full(ROWS, np.nan)])
    entropy = BLUR * float(features.source.var(0).sum() + features.target.var(0).sum())
    logistic = StandardScaler(), linear_model.LogisticRegression(C=1 / STRENGTH, max_iter=1000)
    centring = skada.PerDomain(StandardScaler(with_std=False))
    subspace = skada.SubspaceAlignmentAdapter(COMPONENTS)
    plan = {"blur": BLUR, "tolerance": TOLERANCE, "max_rows": ROWS}

    def fit(*steps: Any, labels: Any = classes) -> Callable[[], Any]:
        return lambda: skada.make_da_pipeline(*steps).fit(rows, labels, sample_domain=domain)

    def adapt(adapter: Any) -> Callable[[], Any]:
        return lambda: adapter.fit_transform(rows, classes, sample_domain=domain)

    return {
        "logistic": (
            lambda: heads.Logistic(STRENGTH, standardise=True).fit(features),
            fit(*logistic),
        ),
        "ridge": (
            lambda: heads.Ridge(STRENGTH, standardise=True).fit(numbers),
            fit(StandardScaler(), linear_model.Ridge(STRENGTH), labels=amounts),
        ),
        "centre": (
            lambda: applied(transforms.Centre(), features),
            adapt(skada.make_da_pipeline(centring)),
        ),
        "coral": (lambda: applied(transforms.Coral(), features), adapt(skada.CORALAdapter())),
        "subspace": (lambda: applied(transforms.Subspace(COMPONENTS), features), adapt(subspace)),
        "subspace, then logistic": (
            lambda: heads.Logistic(STRENGTH, standardise=True).fit(
                applied(transforms.Subspace(COMPONENTS), features)
            ),
            fit(subspace, *logistic),
        ),
        "importance-weights": (
            lambda: importance.ImportanceWeights(1).log_odds(features),
            adapt(skada.DiscriminatorReweightAdapter()),
        ),
        "transport": (
            lambda: applied(transforms.Transport(**plan), features),
            adapt(skada.EntropicOTMappingAdapter(entropy, tol=TOLERANCE / ROWS**0.5)),
        ),
        # skada has no option for this one's tolerance; ten rounds are as many as dakit takes.
        "label-transport": (
            lambda: propagation.LabelTransport(**plan).guess(features),
            adapt(skada.OTLabelPropAdapter(reg=entropy, n_iter_max=10)),
        ),
    }


def main() -> None:
    show("fit", "dakit, s", "skada, s", "lead")
    for name, (ours, theirs) in contests().items():
        rounds = 3 if "transport" in name else 9
        seconds = in_turns({"dakit": ours, "skada": theirs}, rounds, time.process_time)
        show(name, *seconds.values(), seconds["skada"] / seconds["dakit"])


if __name__ == "__main__":
    main()
