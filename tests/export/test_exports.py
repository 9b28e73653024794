"""Every kind of model in every format, run by its real consumer with the manual's code."""

import json
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
import onnx
import onnxruntime
import pytest
import scipy.io

import twins
from dbncli.architecture import Architecture
from dbncli.cli.main import dbn as commands
from dbncli.data.options import ReadOptions
from dbncli.data.reading.read import read_dataset
from dbncli.errors import InputError
from dbncli.export import graph, mat_file, torch_model
from dbncli.export.formats import SUFFIXES, export_format, exported
from dbncli.export.steps import SOFTMAX, Chain, LabelEnergies, Linear
from dbncli.hidden_types import HIDDEN_TYPES
from dbncli.model.file import load_model, save_model
from dbncli.model.tasks import Classes, Quantities
from dbncli.settings.reading import Holdout
from dbncli.settings.training import EncodingSettings, FinetuneSettings, PerLayer, RunSettings
from dbncli.training.finetuning.autoencoding import Autoencoding
from dbncli.training.finetuning.supervised import Finetuning
from dbncli.training.finetuning.up_down import UpDown
from dbncli.training.pretraining.greedy import Pretraining
from dbncli.training.run.loop import Observer
from helpers import EPSILON, ROOT, houses, patterns, random_parameters, write_csv

MANUAL = (ROOT / "docs/exports.md").read_text(encoding="utf-8")
ROWS, WINDOW = 24, 8
GRADES = {"high": "élevé 高", "low": "низкий 🏠"}
RECORDING = {"target": "state", "window": str(WINDOW)}
THREE = {"members": 3}
# The data, how it is read, how it is trained, and the task that it is fine-tuned for.
KINDS = {
    "bare": ("bits", {}, None, None),
    "pretrained": ("table", {"ignore": "price,rent,grade"}, {}, None),
    "classifier": ("table", {"target": "grade", "ignore": "price,rent"}, THREE, "classify"),
    "regression": ("table", {"target": "price,rent", "ignore": "grade"}, THREE, "regress"),
    "gaussian": ("table", {"target": "grade"}, {"visible": "gaussian"}, "classify"),
    "one_layer": ("table", {"target": "price"}, {"hidden": (5,), "members": 2}, "regress"),
    "lone": ("table", {"target": "grade"}, {"members": 1}, "classify"),
    "joint": ("table", {"target": "grade", "ignore": "price"}, {"joint_labels": True}, None),
    "joint_counts": (
        "counts",
        {"target": "topic"},
        {"joint_labels": True, "visible": "counts"},
        None,
    ),
    "joint_alone": ("table", {"target": "grade"}, {"joint_labels": True, "hidden": (5,)}, None),
    "joint_tuned": ("pixels", {"target": "digit"}, {"joint_labels": True}, "classify"),
    "joint_up_down": ("pixels", {"target": "digit"}, {"joint_labels": True}, "generate"),
    "up_down": ("pixels", {"ignore": "digit"}, {}, "generate"),
    "linear_code": ("pixels", {"ignore": "digit"}, {"code": "linear"}, None),
    "linear_classifier": ("pixels", {"target": "digit"}, {"code": "linear"}, "classify"),
    "linear_members": ("pixels", {"target": "digit"}, {"code": "linear", "members": 2}, "classify"),
    "autoencoder": ("table", {"ignore": "price,grade"}, {"code": "linear"}, "autoencode"),
    "gaussian_autoencoder": ("table", {"ignore": "price"}, {"visible": "gaussian"}, "autoencode"),
    "joint_autoencoder": ("table", {"target": "grade"}, {"joint_labels": True}, "autoencode"),
    "count_autoencoder": ("counts", {"ignore": "topic"}, {"visible": "counts"}, "autoencode"),
    "denoising": ("counts", {"ignore": "topic"}, {"method": "autoencoder"}, None),
    "windows": ("recording", RECORDING, {}, "classify"),
    "spectra": ("recording", RECORDING | {"spectrum": True}, {}, "classify"),
}


def columns_of(kind, count, seed):
    """Rows made with a seed other than 0 have cells that training never saw."""
    rng = np.random.default_rng(seed)

    def gappy(values, share=0.2):
        return np.where(rng.random(count) < share, np.nan, values)

    if kind == "table":
        table = houses(count, seed)
        table["grade"] = [GRADES[grade] for grade in table["grade"]]
        table["âge 年"] = gappy([float(age.replace("NA", "nan")) for age in table.pop("age")])
        table["côté"] = rng.choice(["", "forêt", "海"], count)
        table["lift"] = gappy(np.ones(count), 0.5)
        if seed:
            table["district"][:2], table["garden"][2:4] = ["Mars", ""], ["n", ""]
            table["floors"], table["area"][4:6] = gappy(table["floors"]), [1e4, -1e3]
            table["visits"][6:8] = [1e9, np.nan]
        return table
    if kind == "counts":
        topic = rng.integers(3, size=count)
        words = {f"w{i}": gappy(rng.poisson(1 + 5 * (topic == i % 3)), 0.03) for i in range(6)}
        return words | {"unused": np.zeros(count), "shop": ["a"] * count, "topic": topic + 2**60}
    if kind == "recording":
        state = np.arange(count * WINDOW) // WINDOW % 2
        return {name: rng.normal(0, 1 + 3 * state) for name in "ab"} | {"state": state}
    images, digits = patterns(count, side=8, seed=seed)
    pixels = images.reshape(count, -1).T
    if kind == "bits":
        return {f"column{i + 1}": each / 255 for i, each in enumerate(pixels)}
    return {f"p{i}": gappy(each, 0.02) for i, each in enumerate(pixels)} | {"digit": 7 * digits}


def train(data, task, hidden=(6, 4), visible=None, method=None, members=None, **top):
    # Large first weights, so that every unit of the input shows in the result.
    layers = {"epochs": [2], "init_std": [0.4]} | ({"method": [method]} if method else {})
    shape, holdout, run = Architecture(None, hidden, **top), Holdout(0), RunSettings()
    job = Pretraining(
        data, shape, EncodingSettings(visible=visible), PerLayer(layers), holdout, run
    )
    model = job.run(1, Observer())
    if task is None:
        return model
    job = {"generate": UpDown, "autoencode": Autoencoding}.get(task, Finetuning)
    settings = FinetuneSettings(task=task, members=members, epochs=8, learning_rate=0.03)
    return job(model, data, settings, holdout, run).run(1, Observer())


def run(*words):
    """In this process, since starting the command takes longer than its work."""
    commands.main([*map(str, words), "--quiet"], standalone_mode=False)


def first_inputs(model, rows):
    """The inputs of an export's first layer, and a bound on their error. A ramp magnifies the
    rounding of its number by its slope."""
    values = rows.seen_as(model.predictor.view).values(slice(None))
    if (ramps := model.predictor.layers[0].ramps) is None:
        return values, 4 * EPSILON * (1 + np.abs(values))
    columns, errors = list(map(msgspec.structs.astuple, ramps.columns)), []
    for column, code in zip(columns, values.T, strict=True):
        step = 4 * EPSILON * (1 + np.abs(code)) * (not column[0])
        low, high = (twins.ramp_units([column], (code + each)[:, None]) for each in (-step, step))
        errors.append(high - low + 4 * EPSILON)
    return twins.ramp_units(columns, values) + ramps.means, np.hstack(errors)


def rounding(steps, v, error):
    """A first-order bound on the float32 error of any output."""
    for step in steps:
        if isinstance(step, Linear):
            size = np.abs(v) @ np.abs(step.weight) + np.abs(step.bias)
            error = error @ np.abs(step.weight) + (1 + len(step.weight) ** 0.5) * EPSILON * size
            v = v @ step.weight + step.bias
        elif step == HIDDEN_TYPES["binary"].activation:
            v, error = (1 + np.tanh(v / 2)) / 2, error / 4 + 4 * EPSILON
        elif step == SOFTMAX:
            error = error.max(axis=1, keepdims=True) / 2 + 4 * EPSILON
        else:
            v = np.logaddexp(0, v)
            error = error + 4 * EPSILON * (1 + v)
    return 2 * error.max()  # both sides round


@dataclass
class Case:
    """A model, new rows, and what `dbn` makes of them."""

    path: Path
    table: dict

    def __post_init__(self):
        self.model = model = load_model(str(self.path))
        shown = model.reconstructing[0]
        self.chain, self.windows = Chain.of(shown), model.encoding.preparation.windows
        write_csv(new := self.path.with_suffix(".csv"), self.table)
        data = read_dataset(str(new), ReadOptions(remembered=model.encoding.preparation))
        self.units, self.errors = first_inputs(model, model.accept(data)[1])
        self.tolerance = rounding(self.chain.plain(), self.units, self.errors)

        def result(*words):
            run(words[0], self.path, new, *words[1:], "-o", out := new.with_suffix(".out.csv"))
            cells = np.loadtxt(out, str, delimiter=",", encoding="utf-8", ndmin=2)
            cells = cells[:, 2:] if self.windows else cells  # the file and the first sample
            return {name: np.char.lstrip(rest, "'") for name, *rest in cells.T}

        layers = range(1, len(model.stack) + 1)
        self.features = [numbers(result("transform", "--layer", n).values()) for n in layers]
        if model.task:
            self.predicted = result("predict", *["--proba"] * isinstance(model.task, Classes))
        for suffix in SUFFIXES:
            run("export", self.path, "-o", self.path.with_suffix(suffix))

    def raw_windows(self):
        return np.c_[self.table["a"], self.table["b"]].reshape(ROWS, -1)

    def check_units(self, actual):
        agree(actual, self.units, 2 * self.errors.max(axis=0))

    def check_features(self, layer, actual):
        steps = self.chain.members[0][: self.chain.feature_steps[layer]]
        agree(actual, self.features[layer], rounding(steps, self.units, self.errors))

    def check_prediction(self, actual, probabilities):
        task = self.model.task
        if task is None:
            self.check_features(-1, actual)
        elif isinstance(task, Classes):
            labels, *expected = self.predicted.values()
            agree(probabilities, numbers(expected), self.tolerance)
            assert list(map(str, actual)) == list(labels)
        elif isinstance(task, Quantities):
            expected = numbers(self.predicted.values())
            # `predict` keeps seven places of the scale, and ONNX gives float32.
            slack = (self.tolerance + 1e-6) * np.array(task.scale) + EPSILON * np.abs(expected)
            agree(actual, expected, slack)
        else:
            self._check_reconstruction(actual)

    def _check_reconstruction(self, actual):
        assert set(actual) == set(self.predicted) - {"country", "lift", "shop"}
        for name, cells in actual.items():
            if isinstance(cells[0], str):
                assert list(cells) == list(self.predicted[name])
                continue
            expected = self.predicted[name].astype(float)
            # `predict` rounds at the fifth digit of the spread; no slope exceeds the size below.
            size = np.nanstd(np.clip(self.table[name], 0, 200)) + np.abs(expected) + 1
            slack = size * (1e-4 + 4 * self.tolerance)
            assert np.all(np.abs(np.array(cells) - expected) <= slack), name


def numbers(columns):
    return np.array(list(columns), float).T


def agree(actual, expected, tolerance):
    assert np.shape(actual) == expected.shape
    assert np.all(np.abs(actual - expected) <= tolerance)
    assert np.any(np.ptp(expected, axis=0) > 100 * tolerance), "the rows' results hardly differ"


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    folder, made = tmp_path_factory.mktemp("exports"), {}
    for name, (kind, reading, pretraining, task) in KINDS.items():
        path = folder / f"{name}.npz"
        if pretraining is None:
            weight, a, b = random_parameters(np.random.default_rng(0), 64, 5, 0.3)
            arrays = {"weight": weight, "visible_bias": a, "hidden_bias": b}
            np.savez(path, **{f"layer0.{key}": each for key, each in arrays.items()})
        else:
            write_csv(folder / "train.csv", columns_of(kind, 100, seed=0))
            data = read_dataset(str(folder / "train.csv"), ReadOptions(**reading))
            save_model(train(data, task, **pretraining), str(path))
        made[name] = Case(path, columns_of(kind, ROWS, seed=1))
    return made


def snippets(language):
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL))


def test_the_models_cover_every_part_of_an_encoding(cases):
    parts = [part for case in cases.values() for part in case.model.encoding.parts]
    kinds = {"Pixels", "Flags", "Presence", "Numbers", "Bins", "Counts", "Category"}
    assert {type(part).__name__ for part in parts} == kinds
    assert any(any(getattr(part, "knee", [])) for part in parts)
    assert {getattr(part, "binary", None) for part in parts} == {None, False, True}


@pytest.mark.parametrize("kind", KINDS)
def test_onnxruntime(cases, kind):
    case = cases[kind]
    onnx.checker.check_model(path := case.path.with_suffix(".onnx"), full_check=True)
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, settings)
    properties = session.get_modelmeta().custom_metadata_map
    if case.windows:
        feed = {"input": np.float32(case.raw_windows())}
    elif session.get_inputs()[0].name == "input":
        names = json.loads(properties["columns"]) if "columns" in properties else case.table
        columns = [np.zeros(ROWS) if name == "shop" else case.table[name] for name in names]
        feed = {"input": np.float32(numbers(columns))}
    else:
        types = {"tensor(string)": object, "tensor(float)": np.float32}
        feed = {
            each.name: np.array(case.table[each.name]).astype(types[each.type])[:, None]
            for each in session.get_inputs()
        }
    out = dict(zip((o.name for o in session.get_outputs()), session.run(None, feed), strict=True))
    if "label" in out:
        case.check_prediction(out["label"], out["probabilities"])
    elif "features" not in out:
        case.check_prediction(out["prediction"], None)
    else:
        case.check_features(-1, out.pop("features"))
        if case.model.task:
            table = dict(
                zip(json.loads(properties["targets"]), out.pop("prediction").T, strict=True)
            )
            table |= {name.removeprefix("prediction_"): each[:, 0] for name, each in out.items()}
            case.check_prediction(table, None)


@pytest.mark.parametrize("kind", KINDS)
def test_pytorch(cases, kind):
    pytest.importorskip("torch")
    case, manual = cases[kind], {}
    exec(snippets("python"), manual)
    net, m = manual["load"](str(case.path.with_suffix(".safetensors")))
    x = case.raw_windows() if case.windows else manual["matrix"](m, case.table)
    if case.windows and m["window"]["spectrum"]:
        x = manual["spectra"](m, x)
    v = manual["encode"](m, x)
    case.check_units(v.numpy())
    case.check_prediction(manual["predict"](net, m, x), net(v).detach().numpy())
    joint = case.model.labels is not None and case.model.network is None
    assert len(m["feature_steps"]) == len(case.features) - joint
    for layer, end in enumerate(m["feature_steps"]):
        case.check_features(layer, net[:end](v).detach().numpy()[:, : m["feature_widths"][layer]])


OCTAVE = """
for name = argv()'
  m = load([name{1} '.mat']);
  given = jsondecode(fileread([name{1} '.json']), 'makeValidName', false);
  if isfield(m, 'window')
    x = given.windows;
    if m.window.spectrum, x = dbn_spectra(m, x); end
  else
    cells = {};
    for c = m.columns
      column = given.(c{1});
      if ~iscell(column), column = num2cell(column); end
      cells = [cells, column];
    end
    x = dbn_matrix(m, cells);
  end
  v = dbn_encode(m, x);
  out = struct('units', v, 'last', dbn_forward(m.steps, v), 'columns', {m.columns});
  features = @(n, width) {dbn_forward(m.steps(1:n), v)(:, 1:width)};
  out.features = arrayfun(features, m.feature_steps, m.feature_widths);
  out.prediction = dbn_predict(m, x);
  if isinteger(out.prediction)
    out.prediction = strsplit(strtrim(sprintf('%d ', out.prediction)));
  end
  file = fopen([name{1} '.out.json'], 'w');
  fwrite(file, jsonencode(out));
  fclose(file);
end
"""


@pytest.fixture(scope="module")
def octave(cases):
    """The results for all models, from one run. JSON carries the text, apart from any MAT-file."""
    if not shutil.which("octave-cli"):
        pytest.skip("Octave is not installed")
    for case in cases.values():
        given = {"windows": case.raw_windows()} if case.windows else case.table
        text = json.dumps(given, default=np.ndarray.tolist, ensure_ascii=False)
        case.path.with_suffix(".json").write_text(text, encoding="utf-8")
    folder = case.path.parent
    (folder / "check.m").write_text(f"1;\n{snippets('matlab')}\n{OCTAVE}")
    subprocess.run(["octave-cli", "--norc", "check.m", *cases], cwd=folder, check=True, timeout=120)
    return {name: json.loads((folder / f"{name}.out.json").read_bytes()) for name in cases}


@pytest.mark.parametrize("kind", KINDS)
def test_octave(cases, octave, kind):
    case, out = cases[kind], octave[kind]
    case.check_units(out["units"])
    prediction = out["prediction"]
    if KINDS[kind][-1] == "regress":  # JSON flattens a lone column
        prediction = np.reshape(prediction, (ROWS, -1))
    if KINDS[kind][-1] == "autoencode":
        columns = {n: prediction[c * ROWS : (c + 1) * ROWS] for c, n in enumerate(out["columns"])}
        prediction = {name: cells for name, cells in columns.items() if cells[0] != []}
    case.check_prediction(prediction, out["last"])
    assert len(out["features"]) == len(case.chain.feature_steps)
    for layer, features in enumerate(out["features"]):
        case.check_features(layer, features)


def test_another_process_writes_the_same_bytes(cases, runner_in_new_folder):
    path, dbn = cases["autoencoder"].path, runner_in_new_folder()
    elsewhere = {"TZ": "XXX-13", "PYTHONHASHSEED": "1"}
    assert (
        dbn(f"export {path} -o -", env=elsewhere).stdout == path.with_suffix(".onnx").read_bytes()
    )
    for suffix in (".safetensors", ".mat"):
        dbn(f"export {path} -o m{suffix}", env=elsewhere)
        assert (dbn.folder / f"m{suffix}").read_bytes() == path.with_suffix(suffix).read_bytes()


def test_a_second_reader_takes_the_mat_file(cases):
    m = scipy.io.loadmat(cases["regression"].path.with_suffix(".mat"), simplify_cells=True)
    assert "âge 年" in m["columns"] and list(m["targets"]["name"]) == ["price", "rent"]


def test_the_format_is_chosen_by_name():
    assert [export_format(name) for name in ("-", "a.b.MAT", "a.onnx")] == [
        ".onnx",
        ".mat",
        ".onnx",
    ]
    with pytest.raises(InputError, match=r"\.onnx, \.safetensors or \.mat"):
        export_format("mat")


@pytest.mark.parametrize(
    ("suffix", "module", "limit"),
    [
        (".onnx", graph, "_LARGEST_FILE"),
        (".safetensors", torch_model, "_LARGEST_HEADER"),
        (".mat", mat_file, "_LARGEST_VARIABLE"),
    ],
)
def test_what_a_format_cannot_hold_is_refused(cases, monkeypatch, suffix, module, limit):
    monkeypatch.setattr(module, limit, cases["up_down"].chain.plain_bytes)
    with pytest.raises(InputError, match="Export it as"):
        exported(cases["up_down"].model, suffix)


@pytest.mark.parametrize("kind", ["joint", "classifier", "one_layer", "linear_members"])
def test_the_plain_steps_are_no_larger_than_is_counted(cases, kind):
    chain = cases[kind].chain
    made = sum(e.weight.nbytes + e.bias.nbytes for e in chain.plain() if isinstance(e, Linear))
    assert made <= chain.plain_bytes <= made * (1 if len(chain.members) == 1 else 1.2)


def test_copies_for_labels_are_counted_before_they_are_made(cases, monkeypatch):
    chain = cases["joint"].chain
    monkeypatch.setattr(mat_file, "_LARGEST_VARIABLE", chain.plain_bytes - 1)
    monkeypatch.delattr(LabelEnergies, "plain")
    with pytest.raises(InputError, match="2 GB"):
        exported(cases["joint"].model, ".mat")
