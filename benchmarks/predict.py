"""Times `dakit predict` beside a plain PyTorch loop, file to file, start-up included."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from reviews import write_aspects, write_reviews
from timing import in_a_process, show

CASES = {
    "difd": ("restaurants", write_aspects, "laptops", 100_000),
    "daml": ("clothing", write_reviews, "instruments", 50_000),
    "auto-small-source": ("restaurants", write_aspects, "laptops", 3000),
}
BRIEFLY = ["train.epochs=1", "train.max_epoch_steps=1", "data.max_rows=600", "precision=float32"]


def main() -> None:
    show("", "rows", "dakit, s", "plain, s", "lead", "dakit, GB", "plain, GB")
    for recipe in sys.argv[1:] or CASES:
        source, write, domain, rows = CASES[recipe]
        with TemporaryDirectory() as scratch:
            run, data, out = (Path(scratch, name) for name in ("run", "in.csv", "out.csv"))
            target = [] if recipe.endswith("source") else ["--target", domain]
            in_a_process(
                "-m", "dakit", "train", recipe, "--source", source, "--out", run, *target, *BRIEFLY
            )
            write(data, domain, rows)
            ours = in_a_process("-m", "dakit", "predict", run, data, "--out", out)
            plain = in_a_process(
                Path(__file__).with_name("plain_predict.py"), recipe, run, data, out
            )
        lead = plain.seconds / ours.seconds
        show(recipe, rows, ours.seconds, plain.seconds, lead, ours.peak_gb, plain.peak_gb)


if __name__ == "__main__":
    main()
