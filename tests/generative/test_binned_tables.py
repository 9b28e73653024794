"""Samples, imputation and scores of tables whose numbers are bins."""

import numpy as np
import pandas
import pytest

import dbncli

pytestmark = pytest.mark.filterwarnings("ignore::dbncli.DataWarning")


def weather(count, seed):
    """Wet and dry days. Rain is 0 on the dry ones, and pressure has a hump for each kind."""
    rng = np.random.default_rng(seed)
    wet = rng.random(count) < 0.4
    columns = {
        "rain": wet * rng.lognormal(1, 0.5, count),
        "pressure": rng.normal(np.where(wet, 990, 1020), 3),
        "clouds": rng.integers(4, size=count) + 5 * wet,
        "sky": np.where(wet, "grey", rng.choice(["blue", "white"], count)),
    }
    return pandas.DataFrame(columns)


@pytest.fixture(scope="module", params=["auto,16", "auto,16,8"])
def model(request):
    model = dbncli.pretrain(weather(1000, 0), layers=request.param, threads=1)
    assert model.summary()["encoding"]["parts"][0]["kind"] == "bins"
    return model


def test_samples_have_the_columns_shapes_and_their_dependence(model):
    """One bell for each column would put a fifth of the rows between the humps, and none at 0."""
    drawn = pandas.DataFrame(model.sample(600, gibbs_steps=100, threads=1))
    assert 0.3 < np.mean(drawn.rain == 0) < 0.9 and drawn.rain.min() == 0
    assert drawn.pressure.between(1000, 1010).mean() < 0.1
    assert drawn.pressure.nunique() > 500 and set(drawn.clouds) <= {0, 1, 2, 3, 5, 6, 7, 8}
    assert np.mean((drawn.rain > 0) == (drawn.pressure < 1005)) > 0.85


def test_a_sample_does_not_depend_on_threads(model):
    one, three = (model.sample(50, gibbs_steps=5, threads=threads) for threads in (1, 3))
    assert pandas.DataFrame(one).equals(pandas.DataFrame(three))


@pytest.mark.parametrize("draw", [False, True])
def test_imputation_uses_the_other_columns_and_changes_none(model, draw):
    whole = weather(300, 1)
    filled = pandas.DataFrame(model.impute(whole.assign(pressure=np.nan), draw=draw, threads=1))
    for name in ("rain", "clouds", "sky"):
        np.testing.assert_array_equal(filled[name], whole[name])
    # The mean of the column misses by 15, and that of the right hump by 3.
    assert np.median(np.abs(filled.pressure - whole.pressure)) < 5
    dry = filled.pressure[whole.rain == 0]
    assert (dry.quantile(0.75) - dry.quantile(0.25) > 2) == draw


def test_scores_fall_between_humps_beyond_the_ends_and_for_odd_pairs(model):
    days = weather(200, 1).query("rain == 0")
    pressures = [1020, 1005, 1040, 1100, 1e6, 990]
    usual, between, *beyond, odd = (
        model.score(days.assign(pressure=each), threads=1) for each in pressures
    )
    assert np.all(np.diff([usual, *beyond], axis=0) < 0)
    assert np.all(usual > between + 1) and np.all(usual > odd + 1)
