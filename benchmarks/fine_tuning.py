"""Times source-only fine-tuning beside `transformers.Trainer` with batches of like length.

Both train e5-small-v2 on the same restaurant aspects, for the same steps, batch size and learning
rates, in bfloat16 if it is native, and are scored on the restaurants' test rows. The time is that
of loading the model and training. Both keep the lower half of the model frozen.
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
import transformers
from timing import show

import dakit
from dakit.data.loading import load_domain
from dakit.data.splits import Labelled
from dakit.recipe.schema import load_recipe
from dakit.registry.catalog import catalog
from dakit.runs.job import Job
from dakit.runs.recording import run_job
from dakit.training.hardware import choose_dtype
from dakit.utils.allocator import keep_freed_memory

MODEL, STEPS = "intfloat/e5-small-v2", 113


def with_dakit(job: Job, out: Path) -> tuple[float, float]:
    marks = [time.perf_counter()]
    keep_freed_memory()  # As `dakit train` does.
    metrics = run_job(job, out, listener=lambda *_: marks.append(time.perf_counter()))
    return marks[-1] - marks[0], metrics["source_validation"]["macro_f1"]


def with_trainer(job: Job, out: Path) -> tuple[float, float]:
    source, start = job.split_source(), time.perf_counter()
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)

    def examples(part: Labelled) -> list[dict[str, Any]]:
        labels = source.task.encode(part.labels).tolist()
        rows = zip(part.rows.texts, part.rows.aspects, labels, strict=True)
        return [{**tokenizer(text, text[slice(*span)]), "label": y} for text, span, y in rows]

    transformers.set_seed(0)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(MODEL, num_labels=3)
    model.bert.embeddings.requires_grad_(False)
    model.bert.encoder.layer[:6].requires_grad_(False)
    settings = transformers.TrainingArguments(
        str(out),
        per_device_train_batch_size=32,
        max_steps=STEPS,
        learning_rate=1e-4,
        warmup_steps=STEPS // 10,
        bf16=choose_dtype("auto", torch.device("cpu")) == torch.bfloat16,
        train_sampling_strategy="group_by_length",
        use_cpu=True,
        save_strategy="no",
        disable_tqdm=True,
    )
    collator = transformers.DataCollatorWithPadding(tokenizer)
    trainer = transformers.Trainer(model, settings, collator, examples(source.training))
    trainer.remove_callback(transformers.PrinterCallback)
    trainer.train()
    seconds = time.perf_counter() - start
    logits, labels, _ = trainer.predict(examples(source.validation))
    return seconds, dakit.macro_f1(labels, np.argmax(logits, 1))


def main() -> None:
    transformers.logging.set_verbosity_error()
    overrides = {
        "encoder": {"type": "transformer", "model": MODEL, "frozen": 0.5},
        "head": {"dropout": 0.1},
        "train": {
            "epochs": 1,
            "max_epoch_steps": STEPS,
            "optimizer": {"lr": 1e-4},
            "lr_scale": {"type": "decay", "rise": 0.1},
            "clip_norm": 1,
        },
        "device": "cpu",
    }
    recipe = load_recipe(catalog().find("defaults", "defaults").path, "aspects", overrides)
    job = Job(recipe, [load_domain("restaurants")])
    show("", "seconds", "macro-F1", "dakit's lead")
    with TemporaryDirectory() as scratch:
        # First, since dakit's command changes the allocator's settings for the whole process.
        found = {
            "Trainer": with_trainer(job, Path(scratch)),
            "dakit": with_dakit(job, Path(scratch, "run")),
        }
    for name, (seconds, score) in found.items():
        show(name, seconds, 100 * score, seconds / found["dakit"][0])


if __name__ == "__main__":
    main()
