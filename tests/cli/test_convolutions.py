import os

import numpy as np
import onnx
import onnxruntime
import pytest
from PIL import Image

import dbncli
from dbncli.architecture import Architecture
from helpers import read_csv

LAYERS = "auto,conv6x3,pool2,conv8x2,pool2,12"


def strokes(count, seed=0):
    """A bar that lies or stands, anywhere in a noisy image."""
    rng = np.random.default_rng(seed)
    images, labels = 255 * (rng.random((count, 13, 13)) < 0.02), rng.integers(2, size=count)
    for image, label, (y, x) in zip(images, labels, rng.integers(1, 7, (count, 2)), strict=True):
        image[y : y + 1 + 4 * label, x : x + 5 - 4 * label] = 255
    return images.astype(np.uint8), labels


def tones(count, channels):
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=count)
    phases = np.arange(64)[:, None] * (0.4 + 0.8 * labels[:, None, None])
    waves = np.sin(phases + 7 * rng.random((count, 1, channels))) + rng.normal(0, 0.2, phases.shape)
    return waves * 10.0 ** np.arange(channels) + 500, labels


def onnx_outputs(path, values):
    session = onnxruntime.InferenceSession(path)
    return session.run(None, {"input": values.reshape(len(values), -1).astype(np.float32)})


def test_images_are_learned_exported_and_shown(dbn):
    for name, seed in (("train", 0), ("test", 1)):
        images, labels = strokes(400, seed)
        np.savez(name, X=images.reshape(400, -1), y=labels)
    lines = f"pretrain train.npz --shape 13x13 --layers {LAYERS} --epochs 20 -o"
    assert "turns 13x13 in 1 channel into 5x5 in 6 channels" in dbn(f"{lines} stack.npz").stderr
    dbn("finetune stack.npz train.npz --epochs 60 -o net.npz")
    report = dbn.json("evaluate net.npz test.npz")
    assert report["accuracy"] > 0.95 and report["reconstruction_squared_error"] > 0
    assert np.load("net.npz")["layer1.weight"].shape == (2 * 2 * 6, 8)
    dbn("predict net.npz test.npz --proba -o p.npy")
    dbn("export net.npz -o net.onnx")
    assert [node.op_type for node in onnx.load("net.onnx").graph.node].count("Conv") == 2
    np.testing.assert_allclose(onnx_outputs("net.onnx", images)[0], np.load("p.npy"), atol=1e-4)
    assert dbncli.load("net.npz").transform(images, layer=1).shape == (400, 5 * 5 * 6)
    dbn("inspect net.npz --data test.npz --html page.html")
    page = (dbn.folder / "page.html").read_text()
    assert "conv6x3,pool2" in page and page.count("Filters, fine-tuned") >= 3


@pytest.mark.parametrize("channels", [1, 3])
def test_signals_have_gaussian_units_scaled_by_channel(channels, tmp_path):
    values, labels = tones(300, channels)
    stack = dbncli.pretrain(values, layers="auto,conv8x7,pool4", epochs=10, threads=1)
    assert stack.summary()["units"] == [("gaussian", 64 * channels)]
    model = dbncli.finetune(stack, values[:200], labels[:200], epochs=30, threads=1)
    assert dbncli.evaluate(model, values[200:], labels[200:])["accuracy"] > 0.95
    stack.export(path := tmp_path / "features.onnx")
    np.testing.assert_allclose(onnx_outputs(path, values)[0], stack.transform(values), atol=1e-4)
    # A shift by one pool moves the features by one place.
    features = [stack.transform(x).reshape(300, 14, 8) for x in (values, np.roll(values, 4, 1))]
    np.testing.assert_allclose(features[0][:, :-1], features[1][:, 1:], atol=1e-6)


def test_a_stack_grows_and_keeps_its_sparsity(tmp_path):
    images, _ = strokes(300)
    first = dbncli.pretrain(images, layers="auto,conv8x3", sparsity_target=0.05, epochs=60)
    assert first.transform(images).mean() == pytest.approx(0.05, rel=0.3)
    grown = dbncli.pretrain(images, start=first, layers="auto,conv8x3,conv4x3,pool3,5", epochs=1)
    grown.save(tmp_path / "grown.npz")
    again = dbncli.load(tmp_path / "grown.npz")
    assert np.array_equal(again.transform(images, layer=1), first.transform(images))
    assert again.summary()["layers"] == [169, 11 * 11 * 8, 3 * 3 * 4, 5]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"layers": "auto,conv4x5,pool2,conv4x5"}, r"Layer 2 \(conv4x5\).* side 5 .* 4x4 in 4"),
        ({"layers": "auto,conv4x12,pool3"}, r"Layer 1 \(conv4x12,pool3\).* leaves 2x2"),
        ({"layers": "auto,conv0x3"}, "at least 1"),
        ({"layers": "auto,10,conv4x3"}, "then dense layers"),
        ({"layers": "auto,pool2,conv4x3"}, "then dense layers"),
        ({"layers": "auto,conv4x3,pool2,pool2"}, "one pool"),
        ({"layers": "auto,conv999999x3"}, "limits are"),
        ({"shape": "12x13"}, "holds 156 values.* has 169"),
        ({"shape": "13 by 13"}, "such as"),
        ({"method": "pt"}, "cd or pcd"),
        ({"visible": "counts"}, "binary or Gaussian"),
        ({"sparsity_target": 0.3}, "at most 0.25"),
        ({"code": "linear"}, "not for a stack with convolutions"),
    ],
)
def test_what_does_not_fit_is_named(options, words):
    with pytest.raises(dbncli.InputError, match=words):
        dbncli.pretrain(strokes(20)[0], **{"layers": LAYERS} | options)


def test_a_shape_is_never_guessed():
    for values, words in ((np.eye(25), "--shape 5x5"), (np.ones((9, 3, 8, 8)), "come first")):
        with pytest.raises(dbncli.InputError, match=words):
            dbncli.pretrain(values, layers="auto,conv2x2")
    assert str(Architecture.parse("Auto, CONV32X5 , Pool2, 500")) == "auto,conv32x5,pool2,500"


def test_axes_in_another_order_are_refused(rng):
    photos = rng.normal(128, 30, (20, 8, 10, 4)).clip(0, 255).astype(np.uint8)
    photos[..., 3] = 255
    model = dbncli.pretrain(photos, layers="auto,conv2x3", epochs=0)
    assert model.summary()["units"] == [("gaussian", 320)]
    assert np.array_equal(model.transform(photos.reshape(20, -1)), model.transform(photos))
    with pytest.raises(dbncli.InputError, match="4x8x10, but the model takes 8x10x4"):
        model.transform(np.moveaxis(photos, -1, 1))
    with pytest.raises(dbncli.InputError, match="8x10x4, but --shape is 10x8x4"):
        dbncli.pretrain(photos, layers="auto,conv2x3", shape="10x8x4")
    with pytest.raises(dbncli.InputError, match="another scale"):
        model.transform(photos / 255)


def test_what_is_not_defined_is_refused(tmp_path):
    images, _ = strokes(20)
    model = dbncli.pretrain(images, layers=LAYERS, epochs=0)
    for call in (
        model.sample,
        lambda: model.score(images),
        lambda: model.export(tmp_path / "m.mat"),
        lambda: model.export(tmp_path / "m.safetensors"),
        lambda: dbncli.evaluate(model, images, likelihood=True),
        lambda: dbncli.finetune(model, images, task="generate"),
        lambda: dbncli.finetune(model, images, task="autoencode"),
    ):
        with pytest.raises(dbncli.InputError, match="convolution"):
            call()


def save_folder(images, labels):
    paths = [f"set/{['NA', 'tall'][y]}/{row:03}.PNG" for row, y in enumerate(labels)]
    for path, image in zip(paths, images, strict=True):
        os.makedirs(os.path.dirname(path), exist_ok=True)
        Image.fromarray(image).save(path)
    return paths


def test_a_folder_of_images_is_its_array(dbn):
    images, labels = strokes(60)
    paths = save_folder(images, labels)
    for stray in ("set/.DS_Store", "set/NA/Thumbs.db", "set/tall/._000.png"):
        (dbn.folder / stray).write_text("not an image")
    order = np.argsort(paths)
    names = np.array(["NA", "tall"])[labels]
    models = [
        dbncli.finetune(dbncli.pretrain(*data, layers=LAYERS, epochs=2), *data, epochs=2)
        for data in (["set"], [images[order], names[order]])
    ]
    assert models[0].summary() == models[1].summary()
    models[0].save("net.npz")
    (dbn.folder / "set/NA/zzz.jpg").write_bytes(b"\xff\xd8\xff cut short")
    dbn("predict net.npz set", status=2)
    header, lines = read_csv(dbn("predict net.npz set --on-error blank").stdout)
    assert header == ["file", "prediction"] and lines.count(["", ""]) == 1
    expected = zip(sorted(paths), models[1].predict(images[order]), strict=True)
    assert [tuple(line) for line in lines if line[0]] == list(expected)


def test_images_are_read_as_they_look(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    images, labels = strokes(30)
    save_folder(images, labels)
    model, grey = dbncli.pretrain("set", layers="auto,conv4x3", epochs=1), images[0]
    turned = Image.Exif()
    turned[0x0112] = 6
    Image.fromarray(np.rot90(grey)).save("turned.png", exif=turned)
    Image.fromarray(grey).convert("RGB").save("colour.png")
    Image.fromarray(grey * np.uint16(257)).save("deep.png")
    Image.fromarray(np.dstack([0 * grey, 255 - grey])).save("clear.png")
    found = model.transform(["turned.png", "colour.png", "deep.png", "clear.png"])
    assert np.array_equal(found, model.transform(images[[0] * 4]))

    large = Image.fromarray(grey).resize((30, 20)).convert("RGB")
    os.mkdir("other")
    large.save("other/large.png")
    checked = dbncli.pretrain("set", layers="auto,conv4x3", epochs=1, validation="other")
    assert checked.summary()["validation"]["rows"] == 1
    large.save("set/NA/large.jpeg")
    with pytest.raises(dbncli.InputError, match=r"13x13.*large.jpeg is 20x30.*--shape"):
        dbncli.pretrain("set", layers="auto,conv4x3")
    resized = dbncli.pretrain("set", layers="auto,conv4x3", shape=(8, 10, 3), epochs=0)
    assert resized.transform("set").shape == (31, 6 * 8 * 4)
    os.renames("other", "set/more/a/b")
    with pytest.raises(dbncli.InputError, match="too deep"):
        dbncli.pretrain("set", layers="auto,conv4x3")
