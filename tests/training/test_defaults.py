"""The defaults: named regimes, the manual's table of them, and no cliffs between neighbours."""

import functools
import itertools
import runpy
from dataclasses import astuple, replace
from unittest import mock

import numpy as np
import pytest

from dbncli.architecture import Architecture
from dbncli.data.dataset import Dataset
from dbncli.encoding.fit import fit_encoding
from dbncli.model.layer_spec import layer_specs
from dbncli.model.tasks import Classes
from dbncli.settings.training import EncodingSettings, FinetuneSettings, LayerSettings
from dbncli.training.defaults import finetuning
from dbncli.training.defaults.few_labels import Evidence
from dbncli.training.defaults.layers import for_stack
from dbncli.training.run.checkpoint_file import differences
from helpers import ROOT, finetune, patterns, pretrain

LARGEST_JUMP = 1.5
# Neighbours differ by one at first, then by a tenth: so no cliff can hide between two of them.
SIZES = sorted({*range(2, 12), *np.geomspace(11, 1200, 50).astype(int).tolist()})
ROWS = sorted({*range(2, 12), *np.geomspace(11, 10**6, 120).astype(int).tolist()})
METHODS = [None, "cd", "pcd", "pt", "autoencoder"]


@functools.cache
def table(binary, real=0, categorical=0, binned=False):
    """The real columns are Gaussian units, unless they are `binned`."""
    rng = np.random.default_rng(0)
    columns = [
        rng.permuted(np.tile(np.arange(30)[:, None] % 2, binary), axis=0),
        rng.normal(5, 10, (30, real)),
        rng.permuted(np.tile(np.arange(30)[:, None] % 3, categorical), axis=0),
    ]
    first = binary + real + 1
    names = ",".join(map(str, range(first, first + categorical))) or None
    data = Dataset.from_array(np.hstack(columns).astype(np.float32))
    return data, fit_encoding(data, EncodingSettings(categorical=names), may_bin=binned)


def resolved(columns, hidden, method=None, rows=5000, **top):
    encoding, sizes = table(*columns)[1], Architecture(None, hidden, **top)
    given = [LayerSettings(method=method)] * len(hidden)
    return for_stack(given, rows, layer_specs(sizes, encoding), sizes, encoding)


def rates(*arguments, **options):
    return [layer.learning_rate for layer in resolved(*arguments, **options)]


@functools.cache
def untrained(columns, hidden):
    data, encoding = table(*columns)
    with mock.patch("dbncli.training.pretraining.greedy.fit_encoding", return_value=encoding):
        return pretrain(data, hidden, epochs=0)


def finetuning_rates(columns, hidden, rows=5000):
    model, given = untrained(columns, hidden), FinetuneSettings()
    each = (
        finetuning.for_finetuning(
            given, rows, model, Classes(["a", "b"]), 1, Evidence(rows, (1, rows - 1))
        ),
        finetuning.for_autoencoding(given, rows, model),
        *(finetuning.for_up_down(replace(given, method=m), rows, model) for m in ("cd", "pcd")),
    )
    return [settings.learning_rate for settings in each]


def assert_no_cliff(rates_of, cases):
    for (first, old), (second, new) in itertools.pairwise((c, rates_of(c)) for c in cases):
        jump = np.exp(np.abs(np.log(old) - np.log(new)).max())
        assert jump <= LARGEST_JUMP + 1e-9, f"{first} has {old}, but {second} has {new}"


def walks_over_columns():
    """Lists of neighbouring tables, each as its binary, real and categorical columns."""
    for others in (0, 1, 8):
        yield [(size, others) for size in SIZES]
        yield [(others, size) for size in SIZES]
    for others in (2, 5, 30, 199, 400):
        yield [(others, real) for real in range(12)]
        yield [(binary, others) for binary in range(12)]
    for others in (30, 199, 400):
        yield [(others, 0, categorical) for categorical in range(4)]
        yield [(0, others, categorical) for categorical in range(4)]
    for others in (0, 30):  # With more columns of numbers, none is binned.
        yield [(others, size, 0, True) for size in SIZES if others + size <= 256]
    for others in (2, 30, 199):
        yield [(others, real, 0, True) for real in range(12)]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("hidden", [(8,), (100, 2), (2000,)])
def test_one_more_column_of_any_type_changes_no_rate_much(method, hidden):
    for walk in walks_over_columns():
        assert_no_cliff(lambda columns: rates(columns, hidden, method), walk)


def test_nor_does_it_where_a_layer_becomes_too_narrow_to_be_tied():
    assert_no_cliff(lambda columns: rates((columns,), (100, 200), "pcd"), range(90, 210))


def test_nor_does_it_where_a_column_is_the_first_that_cannot_be_mirrored():
    for walk in ([(30, real) for real in range(7)], [(30, 0, groups) for groups in range(7)]):
        assert_no_cliff(lambda columns: rates(columns, (100, 500), "pcd"), walk)


@pytest.mark.parametrize("top", [{"code": "linear"}, {"joint_labels": True}])
def test_nor_does_it_under_a_special_top_layer(top):
    for walk in walks_over_columns():
        assert_no_cliff(lambda columns: rates(columns, (300, 400), **top), walk)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("columns", [(6, 0), (200, 0), (100, 3), (0, 40)])
def test_one_more_hidden_unit_or_row_changes_no_rate_much(method, columns):
    assert_no_cliff(lambda units: rates(columns, (units,), method), SIZES)
    assert_no_cliff(lambda units: rates(columns, (units, 100), method), SIZES)
    assert_no_cliff(lambda units: rates(columns, (100, units), method), SIZES)
    assert_no_cliff(lambda rows: rates(columns, (100, 300), method, rows), ROWS)


def test_one_more_column_changes_no_rate_of_finetuning_much():
    for walk in walks_over_columns():
        assert_no_cliff(lambda columns: finetuning_rates(columns, (120, 4)), walk)


@pytest.mark.parametrize("columns", [(200, 0), (0, 40)])
def test_one_more_hidden_unit_or_row_changes_no_rate_of_finetuning_much(columns):
    assert_no_cliff(lambda units: finetuning_rates(columns, (units, 4)), SIZES)
    assert_no_cliff(lambda rows: finetuning_rates(columns, (120, 4), rows), ROWS)


@pytest.mark.parametrize(("method", "hidden"), [("cd", 400), ("pcd", 30)])
def test_a_real_column_among_many_binary_ones_is_fitted(method, hidden, rng, monkeypatch):
    images, labels = patterns(1000)
    real = 10.0 * labels + rng.normal(0, 3, len(labels))
    data = Dataset.from_array(np.column_stack([real, images.reshape(len(real), -1) > 0]))
    monkeypatch.setattr("dbncli.encoding.fit._MOST_BINNED_COLUMNS", 0)
    model = pretrain(data, (hidden,), method=method, epochs=100)
    assert model.recipe.settings["learning_rate"][0] > 0.03
    # Given its class, the column keeps 7% of its variance.
    assert 0.04 < np.exp(model.stack[0].log_variance[0]) < 0.15


@pytest.mark.parametrize("method", ["cd", "pcd"])
def test_a_real_column_does_not_diverge_without_centering(method, rng, monkeypatch):
    data = Dataset.from_array(
        np.column_stack([rng.normal(size=1000), rng.random((1000, 40)) < 0.3])
    )
    monkeypatch.setattr("dbncli.encoding.fit._MOST_BINNED_COLUMNS", 0)
    model = pretrain(data, (500,), method=method, centering="off", epochs=30)
    assert abs(model.stack[0].log_variance[0]) < 1  # the column is noise of variance 1


def test_a_layer_that_the_user_ties_takes_the_tied_rate():
    encoding, sizes = table(30)[1], Architecture(None, (10, 30))
    given = [LayerSettings(method="pcd", init=init) for init in ("random", "tied")]
    tied = for_stack(given, 5000, layer_specs(sizes, encoding), sizes, encoding)[1]
    assert tied.regime == "small-tied" and tied.learning_rate == pytest.approx(0.1 / 5)


@pytest.mark.parametrize(
    ("columns", "hidden", "options", "names"),
    [
        ((0, 9), (128, 64), {}, ["features", "small-persistent"]),
        ((400,), (500, 500), {}, ["wide-features", "persistent"]),
        ((400,), (500, 500), {"joint_labels": True}, ["wide-features", "labelled-persistent"]),
        ((400,), (500, 900), {"method": "pcd"}, ["density", "tied"]),
        ((20,), (9, 3), {"code": "linear"}, ["features", "linear-code"]),
        ((20,), (9,), {"method": "autoencoder"}, ["denoising"]),
    ],
)
def test_each_layer_has_a_regime_and_every_setting(columns, hidden, options, names):
    layers = resolved(columns, hidden, **options)
    assert [layer.regime for layer in layers] == names
    assert not any(None in astuple(layer) for layer in layers)


def test_the_regime_is_recorded_but_is_no_option():
    data = Dataset.from_array(*patterns(50))
    cd, pcd = (pretrain(data, (8,), epochs=1, method=method) for method in ("cd", "pcd"))
    assert pcd.recipe.settings["regime"] == ["small-density"]
    assert finetune(pcd, data, epochs=1).recipe.settings["regime"] == "few-supervised"
    message = " ".join(differences(cd.recipe, pcd.recipe))
    assert "--method cd (now pcd)" in message and "regime" not in message


def test_the_manuals_tables_are_up_to_date():
    fresh = runpy.run_path(str(ROOT / "docs/make_defaults.py"))["page"]()
    written = (ROOT / "docs/training.md").read_text(encoding="utf-8")
    assert fresh == written, "Run `python docs/make_defaults.py`."
