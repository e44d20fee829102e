"""Loads a pretrained model."""

from pathlib import Path
from typing import Any

import torch

from dakit.utils.errors import UserError


def model_identity(name: str) -> list[Any]:
    """For a cache's key: the name and, of a folder, when its files were written."""
    files = sorted(Path(name).glob("*")) if Path(name).is_dir() else []
    return [name, [(file.name, file.stat().st_mtime_ns) for file in files]]


def load_pretrained(name: str, loader: str = "AutoModel") -> tuple[Any, Any]:
    """A tokenizer and model, by hub name or folder. No code or pickle of theirs is run."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        encoder = getattr(transformers, loader).from_pretrained(
            name, trust_remote_code=False, use_safetensors=True, dtype=torch.float32
        )
    except (OSError, ValueError) as error:
        raise UserError(
            f"Could not load the model {name}: {str(error).splitlines()[0]}\n"
            "Check its name and the network, or give the path of a folder that holds it."
        ) from error
    return tokenizer, encoder
