"""Which units columns get, and that the defaults learn from awkward tables."""

import numpy as np
import pytest
import scipy.sparse

from dbncli.data.dataset import Dataset
from dbncli.data.options import ReadOptions
from dbncli.data.reading.read import read_dataset
from dbncli.encoding.fit import fit_encoding
from dbncli.errors import InputError
from dbncli.model.task_choice import has_classes
from dbncli.model.tasks import Classes
from dbncli.settings.training import EncodingSettings
from helpers import EPSILON, finetune, houses, patterns, pretrain, report_of, write_csv


@pytest.fixture
def table(tmp_path):
    def read(columns, **options):
        write_csv(tmp_path / "table.csv", columns)
        return read_dataset(str(tmp_path / "table.csv"), ReadOptions(**options))

    return read


def fit(data, **settings):
    return fit_encoding(data, EncodingSettings(**settings))


def units(encoding, data):
    return encoding.apply(data).values(slice(0, len(data)))


def test_each_kind_of_column(table):
    data = table(houses(300), target="price,rent,grade")
    encoding = fit(data, visible="gaussian")
    # area, age, floors and visits; district; garden; and whether age is filled
    groups = [f"{kind[0]}{size}" for kind, size in encoding.unit_groups()]
    assert groups == ["g4", "s3", "b1", "b1"]
    assert encoding.describe_left_out().startswith(
        "Left out: country (constant); sold (dates); id (identifiers or free text)"
    )
    values = units(encoding, data)
    assert np.all(values[:, 4:7].sum(axis=1) == 1) and np.abs(values).max() <= 8
    np.testing.assert_allclose(values[:, [0, 3]].std(axis=0), 1, atol=0.1)

    # area, age and visits; district; garden; floors; and whether age is filled
    binned = fit(data)
    sizes = [size for _, size in binned.unit_groups()]
    assert [kind for kind, _ in binned.unit_groups()] == ["softmax"] * 4 + ["binary"] * 3
    assert min(sizes[:3]) > 10 and sizes[3:] == [3, 1, 1, 1]
    totals = np.add.reduceat(units(binned, data), np.cumsum([0, *sizes[:-1]]), axis=1)
    np.testing.assert_allclose(totals[:, :4], 1, atol=16 * EPSILON)


RNG = np.random.default_rng(0)
FLAGS = RNG.random((300, 60)) < 0.2


@pytest.mark.parametrize(
    ("array", "kinds"),
    [
        (FLAGS[:, :3], {"binary"}),
        (FLAGS * 2 - 1, {"binary"}),
        (patterns(300)[0] / 255, {"binary"}),
        (RNG.random((300, 100)), {"softmax"}),  # min-max-scaled sensors
        (RNG.poisson(0.5, (300, 100)), {"softmax"}),
        (RNG.random((300, 300)), {"gaussian"}),  # an embedding
        (RNG.normal(size=(300, 6, 6)), {"gaussian"}),  # a photograph
        (np.c_[FLAGS, RNG.random((300, 2))], {"binary", "softmax"}),
        (scipy.sparse.csr_array(FLAGS), {"binary"}),
        (scipy.sparse.csr_array(RNG.poisson(0.2, (300, 100))), {"counts"}),
        (scipy.sparse.random_array((300, 2000), density=0.01, rng=0) / 5, {"gaussian"}),
    ],
)
def test_unit_types_follow_the_data(array, kinds):
    assert {kind for kind, _ in fit(Dataset.from_array(array)).unit_groups()} == kinds


@pytest.mark.parametrize(
    ("visible", "kind"),
    [
        ("binary", "binary"),
        ("gaussian", "gaussian"),
        ("bins", "softmax"),
        ("categorical", "softmax"),
        ("counts", "counts"),
    ],
)
def test_visible_overrides_the_choice(rng, visible, kind):
    model = pretrain(
        Dataset.from_array(rng.integers(4, size=(50, 5))), (3,), visible=visible, epochs=2
    )
    assert {each for each, _ in model.specs[0].visible} == {kind}


def test_rows_made_on_demand_give_the_same_model(monkeypatch, rng):
    data = Dataset.from_array(scipy.sparse.csr_array(rng.poisson(0.2, (200, 50))))
    stored = pretrain(data, (8, 4), epochs=3)
    monkeypatch.setattr("dbncli.encoding.rows._SMALL_BYTES", 0)
    monkeypatch.setattr("dbncli.encoding.rows._MOST_GROWTH", 0)
    assert callable(stored.encoding.apply(data).held().stored)
    np.testing.assert_array_equal(
        pretrain(data, (8, 4), epochs=3).stack[1].weight, stored.stack[1].weight
    )


def test_letter_case_is_merged_unless_it_has_a_meaning(table):
    sexes = ["Male", "Female", "Male", "male", "Female", "FEMALE"] * 5
    encoding = fit(table({"sex": sexes, "genes": ["AA", "Aa", "aa"] * 10}))
    assert [field.categories for field in encoding.schema.fields] == [
        ["Female", "Male"],
        ["AA", "Aa", "aa"],
    ]


def test_a_stray_word_is_reported_and_can_be_settled(table):
    columns = houses(100)
    columns["area"] = [*columns["area"][:40], "big", *columns["area"][41:]]
    data = table(columns, target="price")
    with pytest.raises(InputError, match="line 42, column area: 'big' is not a number"):
        fit(data)
    assert units(fit(data, numeric="area", visible="gaussian"), data)[40, 0] == 0
    shares = (binned := fit(data, numeric="area")).parts[0].bins[0].shares
    np.testing.assert_array_equal(units(binned, data)[40, : len(shares)], np.float32(shares))
    assert fit(data, categorical="area").unit_groups()[0][0] == "softmax"
    assert fit(table({"children": ["0", "1", "2", "3+"] * 25})).unit_groups() == [("softmax", 4)]


@pytest.mark.parametrize("visible", ["bins", "gaussian"])
def test_another_scale_is_refused_but_not_an_outlier(rng, visible):
    values = rng.normal([50, 1000, 7], [5, 300, 1], (200, 3))
    encoding = fit(Dataset.from_array(values), visible=visible)
    for scaled in (values * 1000, values / 1000, (values - values.mean(0)) / values.std(0)):
        with pytest.raises(InputError, match="another scale"):
            encoding.apply(Dataset.from_array(scaled))
    values[0] = 1e30
    for part in (values, values[:1]):
        codes = encoding.apply(Dataset.from_array(part)).seen_as("codes").values(slice(None))
        assert np.abs(codes).max() <= 8.001


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (np.arange(300) % 20 * 7, True),
        (np.arange(300) % 50, True),
        (np.arange(300) % 2 == 0, True),
        (np.arange(300) % 50 + 18, False),
        (np.arange(300), False),
        (np.arange(300) % 3 / 2, False),
    ],
)
def test_the_task_follows_the_labels(labels, classes):
    data = Dataset.from_array(np.random.default_rng(0).normal(size=(300, 2)), labels)
    assert has_classes(data, fit(data).apply(data)) == classes


def awkward(rng, count):
    """A tiny signal on a large offset, a constant, a glitch and a heavy tail; a huge target."""
    x = rng.normal(size=(count, 3))
    values = np.c_[1e6 + x[:, 0] * 1e-3, np.full(count, 5), x[:, 1], np.exp(3 * x[:, 2])]
    values[0, 2] = 1e9
    return Dataset.from_array(values, 1e9 + 1e3 * (x[:, 0] + np.abs(x[:, 1]) + x[:, 2] / 2))


@pytest.mark.parametrize(("count", "hidden"), [(100, (128, 64)), (1000, (8,) * 5), (300, (2000,))])
def test_defaults_learn_from_awkward_columns(rng, count, hidden):
    train, test = awkward(rng, count), awkward(rng, 500)
    assert report_of(finetune(pretrain(train, hidden), train), test)["r2"] > 0.7


def test_a_glitch_in_the_target_and_a_sentinel_in_an_input_do_no_harm(rng):
    x = rng.normal(size=(1500, 2))
    y = x.sum(axis=1)
    x[rng.random(1500) < 0.12, 0] = -9999
    test = Dataset.from_array(x[1000:], y[1000:].copy())
    y[7] = 99_999
    train = Dataset.from_array(x[:1000], y[:1000])
    assert report_of(finetune(pretrain(train, (32,)), train), test)["r2"] > 0.8


def test_any_part_of_the_training_data_is_on_its_scale(rng):
    values = np.sort(rng.exponential(20, (30_000, 2)), axis=0)
    encoding = fit(Dataset.from_array(values))
    for part in (values, values[:20], values[-500:]):
        assert len(encoding.apply(Dataset.from_array(part))) == len(part)


def test_measurements_with_a_detection_limit_are_not_text(table, rng):
    cells = [f"{x:.2f}" if x > 0.3 else "<0.3" for x in rng.random(200)]
    with pytest.raises(InputError, match=r"'<0\.3' is not a number"):
        fit(table({"lead": cells, "age": range(18, 218)}))


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["1.1", "1.10", "1.2"], ["1.1", "1.10", "1.2"]),
        (["5%", "10%", "007"], ["007", "10%", "5%"]),
        (["1E2", "A4", "3"], ["1E2", "3", "A4"]),
        (["+1", "-1", "1.0"], [-1, 1]),
    ],
)
def test_labels_keep_their_spelling(table, labels, classes):
    assert Classes.fit(table({"x": [4, 9, 2], "y": labels}, target="y")).classes == classes


def test_balanced_weights_raise_the_recall_of_a_rare_class(rng):
    def sample():
        labels = (rng.random(3000) < 0.03).astype(int)
        return Dataset.from_array(rng.normal(labels[:, None], 1, (3000, 2)), labels)

    train, test = sample(), sample()
    stack = pretrain(train, (8,))
    plain, balanced = (
        report_of(finetune(stack, train, class_weight=w), test) for w in ("none", "balanced")
    )
    assert balanced["balanced_accuracy"] > plain["balanced_accuracy"] + 0.1
