import base64
import io
import json
import shutil
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from torch.testing import assert_close

import dakit
from dakit.utils.precision import products_in
from dakit_plugins.images import decoding, workers
from dakit_plugins.images.encoder import Backbone
from dakit_plugins.images.modality import Images
from tests.stand_ins import image_model, text_model
from tests.support import job, same_weights, tiny

RED, WHITE, GREY = (200, 30, 30), (255, 255, 255), (128, 128, 128)
COLOURS = {"red": RED, "green": (30, 200, 30), "blue": (30, 30, 200)}


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("DAKIT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="module")
def dinov2(tmp_path_factory):
    return image_model(tmp_path_factory.mktemp("dinov2"))


def class_folders(folder, seed=0, count=8):
    random = np.random.default_rng(seed)
    for name, colour in COLOURS.items():
        (folder / name).mkdir(parents=True)
        for number in range(count):
            pixels = random.integers(-30, 30, (20, 14 + number, 3)) + colour + 10 * seed
            Image.fromarray(pixels.astype("u1")).save(folder / name / f"{number}.png")
    return folder


@pytest.fixture
def paths(tmp_path):
    return sorted(class_folders(tmp_path / "pictures", count=3).rglob("*.png"))


def table(cells, folder=Path(), **others):
    return dakit.Table("t", pd.DataFrame({"image": list(map(str, cells)), **others}), folder=folder)


def rows_of(paths):
    return Images().read([table(paths)]).rows


def set_up(encoder, paths):
    preprocessor = encoder.preprocessor()
    preprocessor.fit(dakit.Corpus([rows := rows_of(paths)]))
    encoder.setup(preprocessor)
    return encoder.eval(), preprocessor(rows)


def encoded(image, format="PNG", **options):
    image.save(content := io.BytesIO(), format, **options)
    return content.getvalue()


def plain(mode, colour):
    return Image.new(mode, (8, 8), colour)


@pytest.mark.parametrize(
    ("content", "colour"),
    [
        (encoded(plain("L", 128)), GREY),
        (encoded(plain("1", 1)), WHITE),
        (encoded(plain("I;16", 128 * 257)), GREY),
        (encoded(plain("I;16", 128 * 257), "PPM"), GREY),
        (encoded(plain("I;16", 128 * 257), "TIFF"), GREY),
        (encoded(plain("F", 0.5), "TIFF"), GREY),
        (encoded(plain("RGB", RED).quantize()), RED),
        (encoded(plain("RGB", RED).quantize(), "GIF", transparency=0), WHITE),
        (encoded(plain("RGB", RED), transparency=RED), WHITE),
        (encoded(plain("RGBA", (0, 0, 0, 0))), WHITE),
        (encoded(plain("LA", (0, 127))), GREY),
        (encoded(plain("RGB", RED).convert("CMYK"), "JPEG"), RED),
        (encoded(plain("CMYK", (0, 0, 0, 127)), "TIFF"), GREY),
    ],
    ids=lambda value: len(value),
)
def test_each_kind_of_pixel_gives_the_colour_that_a_viewer_shows(content, colour):
    np.testing.assert_allclose(decoding.decode(content, 8).getpixel((3, 3)), colour, atol=3)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_a_photo_is_turned_upright(format):
    upright = Image.new("RGB", (16, 32), WHITE)
    upright.paste(RED, (0, 0, 16, 16))
    exif = Image.Exif()
    exif[0x0112] = 6
    found = decoding.decode(encoded(upright.rotate(90, expand=True), format, exif=exif), 32)
    assert found.size == upright.size
    np.testing.assert_allclose(found.getpixel((8, 4)), RED, atol=12)


def test_each_unusable_image_is_named_with_its_cause(paths, tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "MAX_PIXELS", 999)
    (tmp_path / "cut.png").write_bytes(paths[0].read_bytes()[:200])
    (tmp_path / "page.jpg").write_text("<html>")
    Image.new("L", (40, 40)).save(tmp_path / "huge.png")
    cells = ["gone.png", paths[0], "cut.png", "page.jpg", "huge.png", "ftp://a/b.png", ""]
    reading = Images().read([table(cells, tmp_path)])
    causes = ["is missing", None, "is damaged", "is not in a", "has more than 999", "is an add", ""]
    assert (len(reading.rows), sorted(reading.problems)) == (1, [0, 2, 3, 4, 5, 6])
    for place, problem in reading.problems.items():
        assert f"{cells[place] or 'cell is'} {causes[place]}" in problem


def test_only_a_column_of_paths_makes_a_table_one_of_images(paths):
    assert Images().suits(table(paths, text="a caption"))
    assert Images().suits(table(["gone.JPG"]))
    assert not Images().suits(table(["gone.jpg"], text="a review"))
    assert not Images().suits(table(["ftp://a/b.jpg"]))
    assert not Images().suits(table(["yes", "no"]))
    assert not Images().suits(table([""]))


def test_rows_follow_the_bytes(paths, dinov2):
    before = rows_of(paths)
    encoder, batch = set_up(Backbone(dinov2, size=16), paths)
    shutil.copy(paths[-1], paths[0])
    after = rows_of(paths)
    assert before.fingerprint != after.fingerprint
    assert after.contents()[0] == after.contents()[-1]
    with pytest.raises(dakit.UserError, match=f"{paths[0].name} has changed"):
        encoder(batch)


def test_reading_images_does_not_import_torch(paths):
    command = "-X", "importtime", "-m", "dakit", "data", "show", paths[0].parents[1]
    done = subprocess.run([sys.executable, *command], capture_output=True, text=True, check=True)
    assert "distinct images" in done.stdout
    assert "torch" not in done.stderr.split()


def test_a_thumbnail_is_small(tmp_path):
    Image.new("RGB", (900, 450), RED).save(tmp_path / "a.jpg", comment="a secret")
    shown = Images().show(rows_of([tmp_path / "a.jpg"]), 0)
    content = base64.b64decode(shown["image"].partition(",")[2])
    assert (Image.open(io.BytesIO(content)).size, shown["file"]) == ((96, 48), "a.jpg")
    assert b"secret" not in content


def test_workers_read_only_a_little_ahead():
    handed_out = []
    results = workers.read_ahead(abs, (handed_out.append(n) or n for n in range(1000)), 2)
    assert (next(results), len(handed_out) < 50) == (0, True)
    assert list(results) == list(range(1, 1000))


@pytest.mark.parametrize("family", ["dinov2", "dinov2_with_registers", "resnet", "vit"])
def test_each_family_gives_its_own_features_frozen_or_not(family, paths, tmp_path):
    from transformers import AutoModel

    folder = image_model(tmp_path / "model", family)
    Path(folder, "preprocessor_config.json").write_text('{"image_mean": 0.5, "image_std": [0.25]}')
    images = np.stack([Image.open(path).resize((16, 16)) for path in paths]).transpose(0, 3, 1, 2)
    options = {"interpolate_pos_encoding": True} if family == "vit" else {}
    output = AutoModel.from_pretrained(folder)((torch.tensor(images) / 255 - 0.5) * 4, **options)
    expected = output[0][:, 0] if family == "vit" else output.pooler_output.flatten(1)
    shares = []
    for frozen in (1, 0.5, 0):
        encoder, batch = set_up(Backbone(folder, 16, frozen), paths)
        assert_close(encoder(batch).features, expected, atol=1e-4, rtol=1e-4)
        trainable = [p for p in encoder.parameters() if p.requires_grad]
        shares.append(len(trainable) / len(list(encoder.parameters())))
        if trainable:
            torch.autograd.grad(encoder.train()(batch).features.sum(), trainable)
    assert 0 == shares[0] < shares[1] < 0.9 < shares[2]


def test_frozen_layers_keep_their_batch_statistics(paths, tmp_path):
    encoder, batch = set_up(Backbone(image_model(tmp_path / "m", "resnet"), 16, 0.5), paths)
    encoder.train()(batch)
    counts = {n: int(b) for n, b in encoder.named_buffers() if n.endswith("num_batches_tracked")}
    assert all(count == ("stages.1" in name) for name, count in counts.items())


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_frozen_features_are_cached_and_the_same_in_any_batch(paths, dinov2, cache, dtype):
    with products_in(dtype):
        encoder, batch = set_up(Backbone(dinov2, 16), paths)
        together = encoder.train()(batch).features
        shutil.rmtree(cache)
        encoder, batch = set_up(Backbone(dinov2, 16), paths)
        assert encoder(batch.take(np.array([7]))).features.equal(together[[7]])
        assert encoder(batch).features.equal(together)
        smaller, _ = set_up(Backbone(dinov2, 8), paths)
        assert not smaller(batch).features.allclose(together)
        encoder, batch = set_up(Backbone(dinov2, 16), paths)
        shutil.rmtree(paths[0].parent)
        assert encoder(batch).features.equal(together)


@pytest.mark.parametrize("frozen", [0, 1])
def test_augmentation_follows_the_generator(paths, dinov2, frozen):
    encoder, batch = set_up(Backbone(dinov2, 16, frozen, flip=True), paths * 5)

    def features(seed, change=lambda batch: batch):
        torch.manual_seed(seed)
        return encoder.train()(change(batch)).features

    assert features(0).equal(features(0))
    assert features(0).equal(features(1)) == (frozen == 1)
    assert features(0, encoder.perturb).equal(features(0, encoder.perturb))
    assert (features(0, encoder.perturb) != features(0)).any(1).all()


def test_a_model_or_size_that_cannot_work_is_refused(paths, dinov2, tmp_path):
    with pytest.raises(dakit.UserError, match="such as 24"):
        set_up(Backbone(dinov2, 20), paths)
    with pytest.raises(dakit.UserError, match="not a DINOv2"):
        set_up(Backbone(text_model(tmp_path / "bert")), paths)


def test_a_run_on_folders_reloads_predicts_and_reports_without_its_model(dakit, tmp_path, cache):
    source, target = (class_folders(tmp_path / f"pictures-{n}", n) for n in range(2))
    model, run = image_model(tmp_path / "model"), tmp_path / "run"
    options = f"encoder.over.model={model}", "encoder.over.size=16", "train.epochs=3"
    dakit("train dann --source", source, "--target", target, "--out", run, *options)
    assert json.loads((run / "metrics.json").read_text())["target"]["accuracy"] > 0.9
    assert b"pictures-" not in b"".join(file.read_bytes() for file in run.glob("model.*"))
    for folder in (model, source, cache):
        shutil.rmtree(folder)
    (target / "red" / "broken.png").write_text("?")
    dakit("predict", run, target, "--out", tmp_path / "out.csv")
    predicted = pd.read_csv(tmp_path / "out.csv")
    assert "red/broken.png is not" in predicted.problem.dropna().item()
    at_training = pd.read_csv(run / "target_predictions.csv")
    assert predicted.p_red.dropna().tolist() == at_training.p_red.tolist()
    dakit("report", run)
    assert "data:image/jpeg" in (run / "report.html").read_text()
    assert not cache.exists()


def test_a_list_of_paths_is_fitted_directly_and_then_fine_tuned(tmp_path, dinov2):
    X, y = dakit.read(class_folders(tmp_path / "pictures"))  # noqa: N806
    paths, encoder = list(map(Path, X.image)), {"type": "image", "model": dinov2, "size": 16}

    def fitted(*stages):
        overrides = {"encoder": encoder, "stages": list(stages), "train.epochs": 1}
        return dakit.DomainAdapter("naive", overrides=overrides).fit(paths, y, X_target=paths)

    direct = fitted("centre", "logistic")
    tuned = fitted("centre", "logistic", "unfreeze", {"train": {"optimizer": {"lr": 1e-5}}})
    assert direct.score(paths, y) == tuned.score(paths, y) == 1
    assert 0 < np.abs(tuned.transform(paths) - direct.transform(paths)).mean() < 0.1
    tuned.save(tmp_path / "run")
    opened = dakit.load(tmp_path / "run")
    np.testing.assert_array_equal(opened.predict_proba(paths), tuned.predict_proba(paths))


@pytest.mark.slow
@pytest.mark.parametrize(
    "model", ["facebook/dinov2-small", "microsoft/resnet-50", "google/vit-base-patch16-224"]
)
def test_real_backbones_give_the_features_that_transformers_gives(model, paths):
    from transformers import AutoModel

    mean, spread = (
        ([0.5], [0.5]) if "vit" in model else ([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
    )
    pixels = torch.tensor(np.asarray(Image.open(paths[0]).resize((224, 224))))[None] / 255
    inputs = (pixels - torch.tensor(mean)) / torch.tensor(spread)
    output = AutoModel.from_pretrained(model)(inputs.permute(0, 3, 1, 2))
    expected = output[0][:, 0] if "vit" in model else output.pooler_output.flatten(1)
    encoder, batch = set_up(Backbone(model), paths[:1])
    assert_close(encoder(batch).features, expected, atol=1e-3, rtol=1e-3)


def test_a_run_that_augments_resumes_exactly_without_its_cache(dinov2, tmp_path, cache):
    def stop(status, share):
        if status.steps == 9:
            raise KeyboardInterrupt

    text = f"""
    encoder: {{type: bottleneck, over: {{type: image, model: '{dinov2}', size: 16}}}}
    stages: [{{train: {{epochs: 1}}}}, unfreeze, {{losses: {{strong: fixmatch}}}}]
    """
    work = job(tiny(dedent(text), "images"))
    work.run(tmp_path / "whole")
    with pytest.raises(KeyboardInterrupt):
        work.run(tmp_path / "cut", listener=stop)
    shutil.rmtree(cache)
    work.run(tmp_path / "cut", resume=True)
    assert same_weights(tmp_path / "whole", tmp_path / "cut")
