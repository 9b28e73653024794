"""Quantile bins on awkward columns, and the way from a layer on bins to one on ramps."""

import msgspec
import numpy as np
import pytest

import twins
from dbncli.data.dataset import Dataset
from dbncli.encoding.bins import Bins, QuantileBins
from dbncli.encoding.fit import fit_encoding
from dbncli.model.ramps import RampColumn, Ramps
from dbncli.settings.training import EncodingSettings
from helpers import EPSILON

RNG = np.random.default_rng(0)
NORMAL = RNG.normal(size=1000)
COLUMNS = {
    "normal": NORMAL,
    "ties": np.round(2 * NORMAL),
    "few values": RNG.choice([1, 2, 5], 1000, p=[0.899, 0.1, 0.001]),
    "mostly zero": np.where(NORMAL < 1, 0, NORMAL),
    "nearly all zero": np.where(np.arange(1000) < 975, 0, NORMAL),
    "mass in the middle": np.where(np.abs(NORMAL) < 0.5, 0, NORMAL),
    "masses at both ends": NORMAL.clip(-0.5, 0.5),
    "many masses": np.where(np.arange(1000) < 960, np.arange(1000) % 15, 5 * NORMAL + 7),
    "two rows": np.array([3.0, 4.0]),
    "three rows": np.array([3.0, 4.0, 1e9]),
    "glitches": np.r_[NORMAL[2:], 1e30, -9999],
    "sentinels": np.where(NORMAL < -1, -9999, NORMAL),
    "heavy tail": np.exp(6 * NORMAL),
    "tiny signal": 1e6 + 1e-3 * NORMAL,
    "near ties": np.round(NORMAL) + 1e-9 * RNG.normal(size=1000),
    "tight clusters": np.sign(NORMAL) + 1e-4 * RNG.normal(size=1000),
    "mostly missing": np.where(np.arange(1000) < 5, NORMAL, np.nan),
}


def one_hot(part, values):
    codes = part.encode(values[:, None])
    return np.float32(
        np.digitize(codes, np.float32(part.bins[0].edges)) == np.arange(len(part.bins[0].means))
    )


@pytest.mark.parametrize("name", COLUMNS)
def test_bins_describe_the_rows_that_fall_in_them(name):
    part = Bins.fit([0], COLUMNS[name][None].astype(float))
    (bins,), values = part.bins, COLUMNS[name][~np.isnan(COLUMNS[name])]
    units, standard = one_hot(part, values), part.standardised(values[:, None])
    np.testing.assert_allclose(units.mean(axis=0, dtype=float), bins.shares)
    np.testing.assert_allclose(standard[:, 0] @ units / units.sum(axis=0), bins.means, atol=1e-9)
    assert 2 <= len(bins.means) <= 2 * 16 + 1 and np.all(bins.widths > 0)
    assert np.isfinite(part.penalty(values[:, None], units)).all()
    assert msgspec.json.decode(msgspec.json.encode(part), type=Bins) == part
    names = [part.unit_name(unit, lambda _: "x", None) for unit in range(len(bins.means))]
    assert len(set(names)) == len(names)


def test_bins_are_equally_full_but_for_point_masses():
    assert np.ptp(QuantileBins.of(NORMAL, 16).shares) <= 1.01 / 1000
    bins = QuantileBins.of(values := COLUMNS["mass in the middle"], 16)
    mass = bins.varied.index(False)
    assert (bins.means[mass], bins.shares[mass]) == (0, np.mean(values == 0))
    assert sum(bins.varied) == len(bins.varied) - 1 >= 15
    assert max(np.delete(bins.shares, mass)) <= (1 - bins.shares[mass]) / 15 + 1 / 1000


def test_a_bin_is_named_in_the_datas_units():
    values = 1e6 + np.repeat([0, 2, 4, 6, 8, 10, 12], [16, 8, 8, 8, 8, 8, 8]) / 100
    part = Bins.fit([0], values[None])
    assert [part.unit_name(unit, lambda _: "x", None) for unit in range(4)] == [
        "x = 1000000",
        "x 1000000.01 to 1000000.05",
        "x 1000000.05 to 1000000.09",
        "x ≥ 1000000.09",
    ]


def test_a_draw_stays_in_its_bin_and_a_point_mass_is_exact(rng):
    part = Bins.fit([0], COLUMNS["mass in the middle"][None])
    (bins,) = part.bins
    places = np.repeat(np.arange(len(bins.means)), 500)
    drawn = part.draw(np.eye(len(bins.means), dtype=np.float32)[places], rng)
    standard, edges = part.standardised(drawn)[:, 0], np.r_[-np.inf, bins.edges, np.inf]
    assert np.all((edges[places] - 2e-4 <= standard) & (standard <= edges[places + 1] + 2e-4))
    assert not drawn[places == bins.varied.index(False)].any()
    # Even within an inner bin; exponential in an outer one, but for the column's range.
    inner = (standard[places == 1] - edges[1]) / (edges[2] - edges[1])
    twins.assert_frequencies(np.histogram(inner, 2, (0, 1))[0], np.full(2, 0.5))
    assert standard[places == 0].mean() == pytest.approx(
        bins.means[0], abs=5 * bins.widths[0] / 500**0.5
    )


@pytest.fixture
def coded(rng):
    """The encoding and the rows of a table with gaps, of two numbers, categories and a flag."""
    values = np.c_[NORMAL, COLUMNS["ties"], rng.integers(3, size=1000), NORMAL > 1]
    values[:, :3][rng.random((1000, 3)) < 0.005] = np.nan
    data = Dataset.from_array(values)
    encoding = fit_encoding(data, EncodingSettings(categorical="3"))
    return encoding, encoding.apply(data)


def drive_on_ramps(ramps, rows, weight, bias):
    columns = list(map(msgspec.structs.astuple, ramps.columns))
    return twins.ramp_units(columns, rows.seen_as("codes").values(slice(None))) @ weight + bias


def test_a_layer_on_ramps_starts_as_the_rbm_with_its_bins_interpolated(coded, rng):
    encoding, rows = coded
    weight, bias = np.float32(rng.normal(size=(encoding.units, 4))), np.float32(rng.normal(size=4))
    ramps = Ramps(list(map(RampColumn.of, encoding.codes)))
    found = drive_on_ramps(ramps, rows, *ramps.from_visible(encoding.codes, weight, bias))
    expected = rows.seen_as("interpolated").values(slice(None)) @ weight + bias
    np.testing.assert_allclose(found, expected, atol=8 * encoding.units * EPSILON)


def test_the_way_back_from_ramps_gives_each_bin_the_drive_at_its_mean(coded, rng):
    encoding, _ = coded
    ramps = Ramps(list(map(RampColumn.of, encoding.codes)))
    weight, code = np.float32(rng.normal(size=(len(ramps.means), 4))), encoding.codes[0]
    first = [msgspec.structs.astuple(ramps.columns[0])]
    at_means = twins.ramp_units(first, np.array(code.knots)[:, None]) @ weight[: len(code.knots)]
    found = ramps.on_visible(encoding.codes, weight)
    assert found.shape == (encoding.units, 4)
    np.testing.assert_allclose(
        np.diff(found[: len(code.knots)] - at_means, axis=0), 0, atol=64 * EPSILON
    )
