"""Times as the network's inputs, and the category that rare values share."""

import numpy as np
import pandas as pd
import pytest

import dbncli
from dbncli.data.reading.read import read_dataset
from dbncli.encoding.fit import fit_encoding
from dbncli.errors import InputError
from dbncli.settings.reading import InMemory
from dbncli.settings.training import EncodingSettings

pytestmark = pytest.mark.filterwarnings("ignore::dbncli.DataWarning")

RNG = np.random.default_rng(0)
QUICK = {"layers": "auto,16", "threads": 1}


def stamps(count, step, start="2021-03-01"):
    return pd.Series(pd.date_range(start, periods=count, freq=step))


def dataset(when):
    return read_dataset([InMemory(pd.DataFrame({"when": when, "x": RNG.normal(size=len(when))}))])


def calendar_of(when):
    return fit_encoding(dataset(when), EncodingSettings()).parts[-1]


@pytest.mark.parametrize(
    ("when", "aspects"),
    [
        (stamps(100, "min"), ["trend"]),
        (stamps(100, "h"), ["time of day", "trend"]),
        (stamps(100, "h").dt.time, ["time of day"]),
        (stamps(100, "25h"), ["time of day", "weekday", "trend"]),
        (stamps(365, "D"), ["weekday", "season", "trend"]),
        (stamps(100, "W"), ["season", "trend"]),
        (stamps(100, "MS"), ["season", "trend"]),
        (stamps(100, "YS"), ["trend"]),
        (stamps(100, "YS").where(np.arange(100) % 5 > 0), ["trend", "presence"]),
    ],
)
def test_an_aspect_is_an_input_only_where_training_gives_it_a_meaning(when, aspects):
    assert [aspect.name for aspect in calendar_of(when).aspects] == aspects


@pytest.mark.parametrize(
    ("spelling", "lacking"),
    [("%Y-%m-%d %H:%M", []), ("%Y-%m-%d", ["time of day"]), ("%Y-%m", ["time of day", "weekday"])],
)
def test_a_later_file_with_coarser_times_gets_a_note(spelling, lacking):
    when = stamps(100, "25h")
    notes = (
        fit_encoding(dataset(when), EncodingSettings())
        .apply(dataset(when.dt.strftime(spelling)))
        .notes
    )
    assert [note.split("uses the ")[1].split(",")[0] for note in notes] == lacking


def test_codes_follow_the_calendar_before_1970_too():
    when = stamps(3000, "517min", "1968-07-01")
    seconds = (when - pd.Timestamp(0)).dt.total_seconds().to_numpy()
    clock, weekday, season, trend = calendar_of(when).encode(seconds[:, None]).T
    minutes, day = 60 * when.dt.hour + when.dt.minute, when.dt.day_of_year
    assert np.corrcoef(clock, minutes)[0, 1] > 1 - 1e-9
    assert len(set(zip(weekday, when.dt.day_of_week, strict=True))) == len(set(weekday)) == 7
    within = (day > 2) & (day < 364)  # leap days move the turn of the year by a day
    assert np.corrcoef(season[within], day[within])[0, 1] > 0.9999
    assert np.all(np.diff(trend) >= 0)


def test_the_trend_stays_level_beyond_training_and_holds_no_real_date():
    born = pd.Timestamp("1940") + pd.to_timedelta(RNG.integers(25000, size=201), "D")
    calendar = calendar_of(born)
    far = calendar.encode(np.array([[2e9], [9e9], [-2e9], [-9e9]]))[:, -1]
    assert far[0] == far[1] > far[2] == far[3]
    # The quantiles of 201 rows are cells. The knots lie on a grid of many weeks.
    assert not np.any(np.mod(calendar.aspects[-1].knots, 2**22))


def test_a_far_date_for_never_leaves_knots_that_float32_tells_apart():
    when = [*stamps(70, "s").astype(str), *["9999-12-31"] * 30]
    assert np.diff(np.float32(calendar_of(when).codes()[-1].knots)).min() > 0


def test_times_alone_are_refused():
    with pytest.raises(InputError, match=r"no inputs but times \(column when\)"):
        dbncli.pretrain(pd.DataFrame({"when": stamps(50, "h"), "y": 1}), target="y", **QUICK)


@pytest.fixture(scope="module")
def shop():
    """Visits depend on the hour and the weekend. The last fortnight is new to the model."""
    when = stamps(24 * 70, "h")
    visits = when.dt.hour.between(9, 17) * np.where(when.dt.day_of_week >= 5, 30.0, 10.0)
    table = pd.DataFrame({"day": when.dt.strftime("%d/%m/%Y"), "at": when.dt.strftime("%H.%M.%S")})
    table = table.assign(x=RNG.normal(size=len(when)), y=visits + RNG.normal(size=len(when)))
    seen, later = table[: -24 * 14], table[-24 * 14 :]
    stack = dbncli.pretrain(seen, target="y", **QUICK)
    return stack, dbncli.finetune(stack, seen, members=2, threads=1), later


def test_the_network_learns_the_hour_and_the_weekday_from_two_columns(shop, tmp_path):
    _, model, later = shop
    model.save(tmp_path / "model.npz")
    predicted = dbncli.load(tmp_path / "model.npz").predict(later)
    assert np.mean((predicted - later.y) ** 2) < 0.1 * later.y.var()
    assert model.predict(later[5:6]) == predicted[5]
    with pytest.raises(InputError, match="lacks columns that the model takes: day"):
        model.predict(later.drop(columns="day"))


def test_explain_gives_times_their_share_in_a_prediction_and_none_in_a_score(shop):
    _, model, later = shop
    assert list(model.explain(later, summary=True)["column"]) == ["at", "day", "x"]
    assert not np.any(model.explain(later[:5], of="score")["day"])


def test_times_are_never_scored_sampled_or_imputed(shop):
    _, model, later = shop
    samples = model.sample(5)
    assert list(samples) == ["x"] and len(model.score(samples)) == 5
    np.testing.assert_array_equal(model.score(later), model.score(later.assign(day="soon")))
    gappy = later[:3].assign(day=["", "01/05/2021", ""], x=[1.0, np.nan, 2.0])
    filled = model.impute(gappy)
    assert list(filled["day"]) == list(gappy.day) and not np.isnan(filled["x"]).any()


@pytest.fixture(scope="module")
def towns():
    """The rare towns together have the most rows."""
    names = ["York"] * 190 + ["Bath"] * 90 + [f"Hamlet {i}" for i in range(220)]
    table = pd.DataFrame({"town": names, "x": RNG.normal(size=500)})
    return dbncli.pretrain(table, **QUICK)


def test_a_model_holds_no_rare_value(towns, tmp_path):
    towns.save(tmp_path / "model.npz")
    meta = str(np.load(tmp_path / "model.npz")["meta"])
    assert "York" in meta and "Hamlet" not in meta


def test_a_rare_or_unseen_value_scores_as_one_of_many(towns):
    bath, rare, unseen = towns.score({"town": ["Bath", "Hamlet 3", "Oz"], "x": [0.0] * 3})
    assert rare == unseen < bath - 2  # the odds in training are 1 to 90


def test_samples_have_the_shared_category_but_a_best_guess_names_a_value(towns):
    assert set(towns.sample(200)["town"]) == {"York", "Bath", "(other)"}
    filled = towns.impute({"town": ["", "Hamlet 3"], "x": [0.0, 0.0]})
    assert list(filled["town"]) == ["York", "Hamlet 3"]
