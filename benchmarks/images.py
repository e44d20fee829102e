"""Peak memory of `dakit train dann` on some images, and on ten times as many.

    python benchmarks/images.py SOURCE TARGET [--times 10] [OVERRIDE ...]

SOURCE and TARGET are folders of class folders. Each further image joins the left half of one image
to the right half of another of its class. Every run starts with an empty cache.
"""

import argparse
import os
import tempfile
from pathlib import Path

from PIL import Image
from timing import in_a_process, show

SIDE = 224
ENCODERS = {
    "frozen": [],
    "fine-tuned": [
        *("encoder.over.frozen=0.75", "train.optimizer.lr=1e-4", "train.batch_size=8"),
        *("train.epochs=1", "train.warmup=0", "train.min_epoch_steps=1"),
    ],
}


def recombine(folder: Path, out: Path, times: int) -> int:
    """Writes `times` distinct images for each one in the folder, and returns their number."""
    count = 0
    for label in sorted(path for path in folder.iterdir() if path.is_dir()):
        (out / label.name).mkdir(parents=True)
        images = [
            Image.open(p).convert("RGB").resize((SIDE, SIDE)) for p in sorted(label.iterdir())
        ]
        for shift in range(times):
            for left, right in zip(images, images[shift:] + images[:shift], strict=True):
                joined = right.copy()
                joined.paste(left.crop((0, 0, SIDE // 2, SIDE)))
                joined.save(out / label.name / f"{count}.jpg", quality=90)
                count += 1
    return count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("target", type=Path)
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("--times", type=int, default=10)
    parser.add_argument("--encoder", choices=ENCODERS, action="append")
    options = parser.parse_intermixed_args()
    show("encoder", "images", "seconds", "peak GiB", "against the smaller set")
    for encoder in options.encoder or ENCODERS:
        peaks = []
        for times in (1, options.times):
            with tempfile.TemporaryDirectory() as temporary:
                source, target, run, cache = (Path(temporary, name) for name in "abcd")
                count = recombine(options.source, source, times)
                count += recombine(options.target, target, times)
                os.environ["DAKIT_CACHE"] = str(cache)
                usage = in_a_process(
                    *("-m", "dakit", "train", "dann", "--source", source, "--target", target),
                    *("--out", run, *ENCODERS[encoder], *options.overrides),
                )
            peaks.append(usage.peak_gb)
            show(encoder, count, round(usage.seconds), usage.peak_gb, peaks[-1] / peaks[0])


if __name__ == "__main__":
    main()
