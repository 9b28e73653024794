"""`dbn inspect`: its diagnoses, its diagram, and its page."""

import base64
import io
import os
import re
import shutil
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image

from dbncli.architecture import Architecture
from dbncli.data.dataset import Dataset
from dbncli.data.options import ReadOptions
from dbncli.data.reading.read import read_dataset
from dbncli.encoding.encoding import Encoding
from dbncli.model.file import load_model, save_model
from dbncli.model.layer import Layer, stuck_units
from dbncli.model.layer_spec import LayerSpec
from dbncli.model.model import Model
from dbncli.report.diagnosis import diagnose
from dbncli.report.diagram import diagram
from dbncli.report.excerpt import excerpt_of
from dbncli.report.filters import filter_exhibits
from dbncli.report.page import render_page
from dbncli.report.summary import summarise
from dbncli.report.trial import try_out
from dbncli.settings.reading import Holdout
from dbncli.settings.training import EncodingSettings, FinetuneSettings, PerLayer, RunSettings
from dbncli.training.finetuning.autoencoding import Autoencoding
from dbncli.training.finetuning.up_down import UpDown
from dbncli.training.pretraining.greedy import Pretraining
from dbncli.training.run.loop import Observer
from helpers import ROOT, finetune, houses, patterns, pretrain, report_of, write_csv

CHROMIUM, DRIVER = shutil.which("chromium"), shutil.which("chromedriver")
HOSTILE = ["<script>x=1</script>", "$x_{$", "\"><img src=x>'", "_中&amp;"]


class Page(HTMLParser):
    """A report's tags, and its pieces of text inside and outside charts."""

    def __init__(self, model, data=None):
        super().__init__()
        self.tags, self.text, self.chart_text = [], [], []
        self.html = render_page(model, "model", data and tried(model, data))
        self.feed(self.html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        if data.strip():
            (self.chart_text if self.tags[-1] == "text" else self.text).append(data.strip())


def tried(model, data):
    return try_out(model, [model.accept(data)], 1)


def kinds(model, data=None):
    return {each.kind for each in diagnose(model, data and tried(model, data))}


def bare(*weights):
    layers = [
        Layer(LayerSpec.binary(*w.shape), w, np.zeros(len(w), "f4"), np.zeros(w.shape[1], "f4"))
        for w in weights
    ]
    return Model(Encoding.of_probabilities(len(weights[0])), layers)


@pytest.fixture(scope="module")
def clothes():
    data = read_dataset(str(ROOT / "data/test.npz"))
    return data[np.random.default_rng(0).permutation(len(data))]


@pytest.fixture(scope="module")
def sound(clothes):
    return pretrain(clothes, (32, 16), epochs=15)


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    """A classifier whose columns, categories and classes have awkward names, and its data."""
    rng, path = np.random.default_rng(0), tmp_path_factory.mktemp("hostile") / "data.csv"
    labels = rng.integers(4, size=120)
    columns = {name: rng.normal(labels == i, 0.2) for i, name in enumerate(HOSTILE[:3])}
    write_csv(path, columns | {"c": rng.choice(HOSTILE[:2], 120), "y": np.array(HOSTILE)[labels]})
    data = read_dataset(str(path), ReadOptions(target="y"))
    return finetune(pretrain(data, (6, 5), epochs=3), data, epochs=40, members=3), data


def test_sound_runs_get_no_diagnosis(clothes, sound, trained):
    assert not kinds(sound, clothes)
    assert not kinds(finetune(sound, clothes, 0.2, epochs=20), clothes)
    assert not kinds(load_model(str(trained / "tuned.npz")))


@pytest.mark.parametrize(
    ("kind", "option", "settings"),
    [
        ("untrained", "--epochs", {"epochs": 0}),
        ("rate_too_high", "--learning-rate", {"learning_rate": 1, "schedule": "constant"}),
        ("dead_units", "--learning-rate", {"learning_rate": 3, "method": "cd"}),
        ("huge_weights", "--init-std", {"init_std": 3, "method": "cd"}),
        ("not_learning", "--learning-rate", {"learning_rate": 1e-6, "epochs": 4}),
        ("poor_mixing", "--gibbs-steps", {"learning_rate": 1, "schedule": "constant", "chains": 4}),
    ],
)
def test_bad_pretraining_is_diagnosed(clothes, kind, option, settings):
    model = pretrain(clothes, (32,), **{"epochs": 20} | settings)
    (found,) = (each for each in diagnose(model) if each.kind == kind)
    assert option in found.advice and found.command == "pretrain"


def test_an_rbm_that_memorises_is_diagnosed(rng):
    noise = Dataset.from_array(rng.random((80, 64)) < 0.5)
    assert "overfitting" in kinds(pretrain(noise, (64,), 0.5, epochs=200, method="cd"))


def test_bad_finetuning_is_diagnosed(clothes, sound, rng):
    shuffled = Dataset.from_array(clothes.content.values[:120], rng.integers(3, size=120))
    memorised = finetune(
        sound, shuffled, 0.5, epochs=300, learning_rate=0.01, input_dropout=0, from_scratch=True
    )
    assert "overfitting" in kinds(memorised)
    assert "untrained" in kinds(finetune(sound, clothes, epochs=0))
    assert "not_learning" in kinds(finetune(sound, clothes, epochs=4, learning_rate=1e-8))
    hasty = finetune(sound, clothes, epochs=20, learning_rate=1, schedule="constant")
    assert "rate_too_high" in kinds(hasty)
    layers = [replace(each, weight=100 * each.weight) for each in hasty.network.members[0]]
    swollen = replace(hasty.network, members=[layers])
    assert "huge_weights" in kinds(replace(hasty, network=swollen))
    assert all(each.advice.startswith("Lower finetune --learning-rate") for each in diagnose(hasty))


def test_a_linear_unit_can_be_dead_but_not_saturated():
    means = np.float32([[0, -3, 2, 0.001], [0, -2, 5, -0.5]])
    assert stuck_units(means, LayerSpec([("binary", 5)], 4, "linear")) == (1, 0)


def test_data_shows_stuck_units_and_useless_predictions(clothes, sound):
    tuned = finetune(sound, clothes, epochs=0)
    first, second, last = tuned.network.members[0]
    stuck = np.where(np.arange(16) < 10, -100, 100).astype("f4")
    network = replace(
        tuned.network, members=[[first, replace(second, bias=second.bias + stuck), last]]
    )
    broken = replace(tuned, network=network)
    assert kinds(broken, clothes) - kinds(broken) == {"dead_units", "no_better_than_baseline"}
    top = summarise(broken, tried(broken, clothes))["data"]["layers"][1]
    assert (top["dead_units"], top["saturated_units"]) == (10, 6)


def test_the_excerpt_is_bounded_spread_and_independent_of_blocks():
    numbers = np.arange(20_000)
    data = Dataset.from_array(numbers[:, None] / 20_000, numbers)
    model = bare(np.ones((1, 2), "f4"))
    whole = excerpt_of(model, [model.accept(data)])
    blocks = (model.accept(data[i : i + 900], check_scale=False) for i in range(0, 20_000, 900))
    rows = whole.truth.astype(int)
    assert np.array_equal(excerpt_of(model, blocks).truth, whole.truth)
    assert np.allclose(whole.rows.values(slice(None))[:, 0] * 20_000, rows, atol=0.01)
    assert (whole.total, len(set(rows))) == (20_000, 2000)
    assert np.bincount(rows // 2000).min() > 120


def test_filters_show_the_right_inputs():
    weight, above = np.zeros((64, 2), "f4"), np.array([[0], [-1]], "f4")
    weight[8 * 2 + 5, 1] = 3
    for layer, excites in ((0, True), (1, False)):
        (picture,) = filter_exhibits(bare(weight, above), layer, charts=None)
        first = np.array(Image.open(io.BytesIO(base64.b64decode(picture.png))), int)[1:9, 1:9]
        assert np.argwhere(first.sum(axis=2) < 600).tolist() == [[2, 5]]
        assert (first[2, 5, 0] > first[2, 5, 2]) == excites
    (named,) = filter_exhibits(bare(np.array([[1], [0], [-4], [2]], "f4")), 0, charts=None)
    assert named.lists == [("h1", [("column 3", -1), ("column 4", 0.5), ("column 1", 0.25)])]


def test_names_stay_text(hostile):
    page = Page(*hostile)
    assert set(HOSTILE) <= set(page.text) & set(page.chart_text)
    assert f"c = {HOSTILE[0]}" in page.text
    assert page.tags.count("script") == 1 and "<img src=x" not in page.html
    assert not re.search(r"https?:|(src|href)=\"(?!data:|#)", page.html)
    assert f"Right for {report_of(*hostile)['accuracy']:.1%}" in page.html


def test_an_ensemble_and_its_bins_are_shown(hostile, dbn):
    model, _ = hostile
    assert "3 networks" in Page(model).text
    save_model(model, "ensemble.npz")
    assert b"An ensemble of 3 networks" in dbn("inspect ensemble.npz").stdout
    assert summarise(model)["finetuning"]["members"] == 3
    pretrained, _ = filter_exhibits(model, 0, charts=None)
    for _, names in pretrained.lists:
        bins = [re.fullmatch(r"(.+) ([<≥] \S+|\S+ to \S+)", name) for name, _ in names]
        assert sorted(match[1] for match in bins if match) == sorted(HOSTILE[:3])


def _images(channels=None, **top):
    images, labels = patterns(80)
    data = Dataset.from_array(np.stack([images] * 3, -1) if channels else images, labels)
    sizes = Architecture(None, (8, 2), **top)
    job = Pretraining(
        data, sizes, EncodingSettings(), PerLayer({"epochs": [1]}), Holdout(None), RunSettings()
    )
    return job.run(1, Observer()), data


def _tuned(model, data, **settings):
    return finetune(model, data, epochs=1, **settings), data


def _file(name, text, hidden=(3,), method=None, **options):
    with open(name, "w") as file:
        file.write(text)
    data = read_dataset(name, ReadOptions(**options))
    return pretrain(data, hidden, epochs=1, method=method), data


def _houses(target):
    write_csv("houses.csv", houses(60))
    data = read_dataset("houses.csv", ReadOptions(target=target))
    return pretrain(data, (4, 1), epochs=0), data


def _table(job, task, **top):
    data = _houses("grade")[1]
    sizes, brief = Architecture(None, (4, 2), **top), PerLayer({"epochs": [1]})
    stack = Pretraining(data, sizes, EncodingSettings(), brief, Holdout(None), RunSettings())
    settings = FinetuneSettings(task=task, epochs=1)
    tuning = job(stack.run(1, Observer()), data, settings, Holdout(None), RunSettings())
    return tuning.run(1, Observer()), data


def _many_classes():
    data = Dataset.from_array(np.arange(20_000.0).reshape(-1, 2), np.arange(10_000))
    return finetune(pretrain(data, (2,), epochs=0), data, epochs=0, task="classify"), data


def _retrained(job, task, **top):
    model, data = _images(**top)
    settings = FinetuneSettings(task=task, epochs=1)
    return job(model, data, settings, Holdout(None), RunSettings()).run(1, Observer()), data


WORDS = "".join(f"{i % 2} {i % 7 + 1}:{i % 5 + 1} {i % 3 + 8}:2\n" for i in range(60))
PROTEINS = "".join(f">s{i}\n{'ACD'[i % 3]}{'DE'[i % 2]}W{'KLMNP'[i % 5]}\n" for i in range(60))
SIGNAL = "x\n" + "".join(f"{np.sin(i * i):.3f}\n" for i in range(400))
KINDS = {
    "rgb": (lambda: _images(channels=3), 'alt="Reconstructions"'),
    "joint labels": (lambda: _images(joint_labels=True), "8 binary + 4 labels"),
    "up-down": (lambda: _retrained(UpDown, "generate", joint_labels=True), ">recognition<"),
    "autoencoder": (
        lambda: _retrained(Autoencoding, "autoencode", code="linear"),
        "144 reconstructed",
    ),
    "one target": (lambda: _houses("price"), ">target<"),
    "two targets": (lambda: _tuned(*_houses("price,rent")), "rent: predicted against actual"),
    "binned autoencoder": (lambda: _table(Autoencoding, "autoencode"), ">rebuilt 1<"),
    "binned up-down": (lambda: _table(UpDown, "generate", joint_labels=True), "Confusion matrix"),
    "binned image": (
        lambda: (pretrain(_images()[1], (3,), visible="bins", epochs=1), _images()[1]),
        "144 binned",
    ),
    "counts": (lambda: _file("a.svm", WORDS, method="autoencoder"), ">word 8<"),
    "sequences": (lambda: _file("a.fasta", PROTEINS), ">position 4 = "),
    "windows": (lambda: _file("a.csv", SIGNAL, window="8", spectrum=True), ">bin 2<"),
    "many classes": (_many_classes, "20 of 10,000 classes"),
    "wide": (lambda: (bare(np.zeros((3, 50_000), "f4")), None), "chains were cut short"),
    "deep": (lambda: (bare(*[np.ones((1, 1), "f4")] * 9), None), "RBM 9"),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_model_gets_a_small_page(kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make, expected = KINDS[kind]
    html = Page(*make()).html
    assert expected in html and len(html) < 500_000


def test_the_diagram_has_the_visible_layer_lowest():
    weight = np.array([[-2, 1, 1], [1, 1, 1]], "f4")
    top, connection, bottom = diagram(bare(weight), unicode=False)
    assert (top, bottom) == ("o Hidden 1: 3 binary", "o Visible: 2 binary")
    assert connection.split()[-4:] == ["-2", ":", "@", "1"]


def test_the_command(dbn):
    data = read_dataset("train.npz")
    save_model(pretrain(data, (40,), epochs=0, init_std=0.05), "new.npz")
    summary = dbn.json("inspect new.npz --data test.npz --html page.html")
    assert [each["kind"] for each in summary["diagnoses"]] == ["untrained"]
    assert summary["data"]["rows"] == 200
    page = (dbn.folder / "page.html").read_text()
    assert float(re.search(r"deviation ([\d.]+)", page)[1]) == pytest.approx(0.05, rel=0.1)
    assert "Not trained" in page and "200 rows of" in page
    done = dbn("inspect new.npz", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert b"Not trained." in done.stdout and b"Visible: 144" in done.stdout
    assert "numpy" in done.stderr and "matplotlib" not in done.stderr


def test_the_page_replaces_no_model_or_data(dbn):
    dbn.refuses("inspect model.npz --data test.npz --html test.npz", "also used")
    dbn.refuses("inspect model.npz --html tuned.npz", "is a model")
    dbn.refuses("inspect model.npz tuned.npz --html page.html", "one model")
    dbn.refuses("inspect model.npz --data absent.csv --html no/page.html", "Cannot write")


@pytest.mark.skipif(not (CHROMIUM and DRIVER), reason="needs chromium and chromedriver")
def test_in_a_browser(hostile, tmp_path):
    from selenium import webdriver
    from selenium.webdriver import ActionChains, Keys

    (tmp_path / "page.html").write_text(Page(*hostile).html, "utf-8")
    options = webdriver.ChromeOptions()
    options.binary_location = CHROMIUM
    for argument in [
        "--headless=new",
        "--disable-dev-shm-usage",
        "--disable-background-networking",
    ]:
        options.add_argument(argument)
    if os.geteuid() == 0:  # Chromium's sandbox cannot run as root
        options.add_argument("--no-sandbox")
    with webdriver.Chrome(options, webdriver.ChromeService(DRIVER)) as browser:

        def find(selector):
            return browser.find_elements("css selector", selector)

        def shown():
            return [each.text[:5] for each in find("article h3") if each.is_displayed()]

        browser.get((tmp_path / "page.html").as_uri())
        heights = [layer.rect["y"] for layer in find(".layer")]
        assert find(".layer b")[0].text == "Visible" and heights == sorted(heights, reverse=True)
        assert shown() == ["RBM 1"]
        find(".graph button svg")[1].click()
        assert shown() == ["RBM 2"]
        assert len([each for each in find("article .chart svg") if each.is_displayed()]) == 3
        for key, expected in [(Keys.ARROW_DOWN, "RBM 1"), (Keys.TAB, "RBM 2"), (Keys.END, "Outpu")]:
            ActionChains(browser).send_keys(key).perform()
            assert shown() == [expected]
        assert {each.text for each in find(".heat thead th")} >= set(HOSTILE)
        narrow = {"width": 360, "height": 700, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", narrow)
        assert browser.execute_script("return document.documentElement.scrollWidth") <= 360
        assert not browser.get_log("browser")

        # The policy stops even the page's own neighbour from loading.
        Image.new("L", (1, 1)).save(tmp_path / "neighbour.png")
        assert not browser.execute_async_script(
            "const [done] = arguments, image = new Image();"
            "image.onload = () => done(true); image.onerror = () => done(false);"
            "image.src = 'neighbour.png';"
        )
