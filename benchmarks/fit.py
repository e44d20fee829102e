"""Times a whole fit on numeric features beside skada and pytorch-adapt.

All train a 128-unit ReLU layer and a linear head with Adam, on the same number of steps of 64 rows
a domain. Only dakit also validates, and predicts the target.
"""

import warnings
from collections import OrderedDict
from functools import partial
from typing import Any

import numpy as np
import torch
from pytorch_adapt import hooks, layers
from skada import deep
from timing import in_turns, show
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

import dakit

ROWS, HIDDEN, CLASSES, BATCH, EPOCHS = 4096, 128, 4, 64, 10
METHODS = ("dann", "mmd", "coral", "cdan")


def domains(width: int) -> tuple[Any, Any, Any]:
    random = np.random.default_rng(0)
    labels, centres = np.arange(ROWS) % CLASSES, random.normal(size=(CLASSES, width))
    source, target = random.normal(3 * centres[labels] / width**0.5, size=(2, ROWS, width))
    return np.float32(source), labels, np.float32(target + random.normal(0, 0.3, width))


def modules(method: str, width: int) -> tuple[nn.Module, nn.Module, nn.Module]:
    encoder = nn.Sequential(nn.Linear(width, HIDDEN), nn.ReLU())
    inputs, hidden = (HIDDEN * CLASSES, 100) if method == "cdan" else (HIDDEN, 64)
    critic = [nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, 1)]
    return encoder, nn.Linear(HIDDEN, CLASSES), nn.Sequential(*critic, nn.Flatten(0))


def with_dakit(precision: str, method: str, source: Any, labels: Any, target: Any) -> None:
    overrides = {
        "encoder": {"dropout": 0, "scale": "none"},
        "train": {"epochs": EPOCHS, "min_epoch_steps": ROWS // BATCH, "precision": precision},
        "train.optimizer.weight_decay": 0,
        "train.lr_scale": 1,
    }
    dakit.DomainAdapter(method, overrides=overrides).fit(source, labels, X_target=target)


def with_skada(method: str, source: Any, labels: Any, target: Any) -> None:
    encoder, head, critic = modules(method, source.shape[1])
    adversarial = {"domain_classifier": nn.Sequential(critic, nn.Sigmoid())}
    estimator, options = {
        "dann": (deep.DANN, adversarial),
        "cdan": (deep.CDAN, adversarial),
        "mmd": (deep.DAN, {"sigmas": [4.0, 8.0, 16.0, 32.0, 64.0]}),
        "coral": (deep.DeepCoral, {}),
    }[method]
    model = nn.Sequential(OrderedDict(encoder=encoder, head=head))
    settings = {"batch_size": BATCH, "max_epochs": EPOCHS, "train_split": None, "verbose": 0}
    estimator(model, "encoder", optimizer=torch.optim.Adam, lr=1e-3, **settings, **options).fit(
        np.concatenate([source, target]),
        np.concatenate([labels, np.full(ROWS, -1)]),
        sample_domain=np.repeat([1, -2], ROWS),
    )


class _OuterProduct(nn.Module):
    def forward(self, features: torch.Tensor, predictions: torch.Tensor) -> torch.Tensor:
        return (predictions[:, :, None] * features[:, None]).flatten(1)


def with_pytorch_adapt(method: str, source: Any, labels: Any, target: Any) -> None:
    models = dict(zip("GCD", modules(method, source.shape[1]), strict=True))
    parts = [list(model.parameters()) for model in models.values()]
    optimizers = [torch.optim.Adam(parts[0] + parts[1]), torch.optim.Adam(parts[2])]
    if method in ("mmd", "coral"):
        mmd = layers.MMDLoss(2.0 ** torch.arange(-2, 3), mmd_type="quadratic")
        aligner = hooks.AlignerHook(mmd if method == "mmd" else layers.CORALLoss())
        hook = hooks.AlignerPlusCHook(optimizers[:1], aligner_hook=aligner)
    elif method == "dann":
        hook = hooks.DANNHook(optimizers)
    else:
        hook = hooks.CDANHook(g_opts=optimizers[:1], d_opts=optimizers[1:])
    constant = {"src_domain": torch.zeros(BATCH), "target_domain": torch.ones(BATCH)}
    constant |= models | {"feature_combiner": _OuterProduct()}
    loader = DataLoader(TensorDataset(*map(torch.tensor, (source, labels, target))), BATCH, True)
    for _ in range(EPOCHS):
        for batch in loader:
            hook(
                constant | dict(zip(("src_imgs", "src_labels", "target_imgs"), batch, strict=True))
            )


def main() -> None:
    warnings.simplefilter("ignore")
    fits = {
        "dakit": partial(with_dakit, "float32"),
        "dakit, bfloat16": partial(with_dakit, "bfloat16"),
        "skada": with_skada,
        "pytorch-adapt": with_pytorch_adapt,
    }
    show(
        "features", "method", *(f"{name}, s" for name in fits), "lead", "further gain from bfloat16"
    )
    for width, rounds in ((256, 3), (5000, 1)):
        data = domains(width)
        for method in METHODS:
            contenders = {name: partial(fit, method, *data) for name, fit in fits.items()}
            exact, rounded, *peers = in_turns(contenders, rounds).values()
            show(width, method, exact, rounded, *peers, min(peers) / exact, exact / rounded)


if __name__ == "__main__":
    main()
