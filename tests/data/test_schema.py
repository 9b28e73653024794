"""What training settles about each column, and that later files are read by it."""

import numpy as np
import pytest
import scipy.sparse

from dbncli.data.dataset import Dataset
from dbncli.data.fields.settling import MOST_CATEGORIES, settle
from dbncli.data.fields.values import MISSING, SchemaReader
from dbncli.data.spelling import UNSEEN
from dbncli.encoding.fit import fit_encoding
from dbncli.errors import InputError
from dbncli.model.task_choice import has_classes
from dbncli.settings.training import EncodingSettings
from helpers import patterns

RNG = np.random.default_rng(0)
READINGS = RNG.normal(900, 80, 200).round().tolist()


def csv(**columns):
    lines = [columns, *zip(*columns.values(), strict=True)]
    return "".join(",".join(map(str, line)) + "\n" for line in lines)


def repeated(**counts):
    return [word for word, count in counts.items() for _ in range(count)]


@pytest.fixture
def field_of(read):
    """The field of a column `c` beside other columns, and the notes that settling it gives."""

    def field_of(cells, name="c", missing=None, **others):
        notes, x = [], RNG.normal(size=len(cells)).round(2)
        data = read(csv(**{name: cells, "x": x, **others}), missing=missing)
        return settle(data, note=notes.append).fields[0], " ".join(notes)

    return field_of


@pytest.mark.parametrize(
    "counts",
    [
        {"CM7": 9, "Cm7": 9, "G7": 9},
        {"AA": 500, "Aa": 94, "aa": 2},
        {"C": 90, "c": 20, "S": 70, "s": 20},
        {"I": 9, "i": 9, "III": 9, "iii": 9},
        {"MPa": 30, "mPa": 9},
    ],
)
def test_letter_case_that_has_a_meaning_is_kept(field_of, counts):
    field, notes = field_of(repeated(**counts))
    assert (set(field.categories), notes) == (set(counts), "")


@pytest.mark.parametrize(
    ("counts", "categories"),
    [
        ({"Male": 20, "male": 10, "FEMALE": 5, "Female": 20}, ["Female", "Male"]),
        ({"M": 20, "m": 10, "F": 20, "f": 10}, ["F", "M"]),
        ({"NY": 200, "ny": 1, "CA": 200}, ["CA", "NY"]),
        ({"McDonald": 9, "mcdonald": 5, "Li": 9}, ["Li", "McDonald"]),
    ],
)
def test_one_word_typed_in_several_ways_is_merged_and_named(field_of, read, counts, categories):
    field, notes = field_of(repeated(**counts))
    assert field.categories == categories and f" as {categories[1]}" in notes
    assert set(settle(read(), categorical=[0]).fields[0].categories) == set(counts)


def test_a_later_file_in_another_case_matches_unless_that_is_ambiguous(read):
    schema = settle(read(csv(c=repeated(CM7=9, Cm7=9, Gsus=9))))
    later = read("C\nGSUS\nCm7\ncm7\n", schema=schema)
    assert SchemaReader(later, schema).categories(0).tolist() == [2, 1, UNSEEN]


def test_na_is_a_value_unless_it_stands_among_numbers(field_of):
    regions = repeated(EU=20, NA=20, Na=5)
    field, notes = field_of(regions)
    assert field.categories == ["EU", "NA", "Na"] and "--missing NA" in notes
    field, notes = field_of(regions, size=["NA", *READINGS[:44]])
    assert field.categories == ["", "EU", "Na"] and "NA counts as missing" in notes
    assert field_of(regions, missing=["NA"])[0].categories == ["", "EU", "Na"]
    assert field_of(regions, missing=[], size=["NA", *READINGS[:44]])[0].categories[1] == "NA"


def test_sure_marks_and_later_gaps_are_missing(read):
    schema = settle(read(csv(c=["a", "b"] * 50 + ["?", "N/A"])))
    assert schema.fields[0].categories == ["a", "b"]
    later = read("c\nNA\n?\nzz\n", schema=schema)
    assert SchemaReader(later, schema).categories(0).tolist() == [MISSING, MISSING, UNSEEN]


def test_none_beside_counts_is_a_value_and_beside_readings_a_gap(field_of):
    assert field_of(["none", *"123" * 20])[0].categories == ["1", "2", "3", "none"]
    assert field_of(["none", *READINGS])[0].kind == "number"


@pytest.mark.parametrize(
    ("value", "count", "others", "is_code"),
    [
        (-200, 9, READINGS, True),
        (-999, 9, RNG.normal(size=200).round(2), True),
        (99999, 1, READINGS, True),
        (-999, 9, [1, 2, 3, 4, 5] * 9, True),
        (99, 9, [1, 2, 3, 4, 5] * 9, True),
        (99, 9, [0, 5] * 9, False),
        (0, 50, READINGS, False),
        (1200, 50, READINGS, False),  # a cap
        (99999, 9, RNG.integers(41_000, size=200), False),  # a cap, though it is all nines
        (-1, 50, RNG.integers(1, 800, 200), False),
        (-200, 1, READINGS, False),
        (-40, 9, RNG.normal(size=200).round(2), False),
    ],
)
def test_a_code_for_no_reading_is_told_from_a_point_mass(field_of, value, count, others, is_code):
    field, notes = field_of([*others, *[value] * count])
    assert field.missing == [str(value)] * is_code and (f"{value} lies far" in notes) == is_code
    assert field_of([*others, *[value] * count], missing=[])[0].missing == []


@pytest.mark.parametrize("form", ["csv", "array"])
def test_a_proven_code_holds_in_other_columns_and_in_later_files(read, form):
    values = np.c_[
        READINGS, RNG.integers(2, 1400, 200), RNG.normal(size=200), -RNG.random(200) * 300
    ]
    values[:9, 0], values[5, 1], values[0, 3] = -200, -200, -200

    def dataset(rows):
        columns = dict(zip("abcd", rows.T, strict=True))
        return read(csv(**columns)) if form == "csv" else Dataset.from_array(rows.astype("f4"))

    schema = settle(dataset(values))
    later = SchemaReader(dataset(np.full((2, 4), -200.0)), schema).numbers(range(4))
    np.testing.assert_array_equal(later[0], [np.nan, np.nan, np.nan, -200])


def test_several_codes_in_a_column_and_none_in_one_whose_readings_come_near(read):
    days, prices = RNG.integers(20, size=200), RNG.integers(100, 900, 200)
    days[:30], prices[0] = np.repeat([-9999, -999, 999], 10), 999
    fields = settle(read(csv(days=days, price=prices))).fields
    assert [sorted(each.missing) for each in fields] == [
        ["-999", "-9999", "999"],
        ["-999", "-9999"],
    ]


def test_the_advice_on_a_word_keeps_the_other_marks(read, rows):
    text = csv(a=["ND", *READINGS], b=["NA", *READINGS], c=["N/A", *"xy" * 100])
    with pytest.raises(InputError, match="give --missing=N/A,NA,ND;"):
        rows(read(text))
    assert rows(read(text, missing=["N/A", "NA", "ND"]))[0] == (None, None, None)


def test_infinity_is_missing_and_named(read):
    array = Dataset.from_array(np.array([[1.0], [np.inf], [-np.inf], [2]]))
    for data in (read("a\n1\nInfinity\n-inf\n2\n", missing=[]), array):
        notes = []
        numbers = SchemaReader(data, settle(data), notes.append).numbers([0])
        np.testing.assert_array_equal(numbers.ravel(), [1, np.nan, np.nan, 2])
        assert "infinity counts as missing, in 2 cells" in notes[0]


def test_postcodes_are_codes_also_when_a_spreadsheet_drops_their_zeros(field_of, read):
    field, notes = field_of(["01067", "80331", "04109"] * 9)
    assert field.categories == ["01067", "04109", "80331"] and "--numeric" in notes
    schema = settle(read(), numeric=[1])
    later = read("c,x\n4109,1\n", schema=schema)
    assert SchemaReader(later, schema).categories(0).tolist() == [1]
    assert field_of(["007.5", "012.0", "3"] * 9)[0].kind == "number"


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("No", np.delete(np.arange(1, 100), 40), "identifier"),
        ("c", np.arange(500, 400, -1), "identifier"),
        ("Id", RNG.permutation(1000)[:100], "identifier"),
        ("PatientID", np.repeat(RNG.integers(10**6, size=10), 10), "identifier"),
        ("c", [f"p{i % 3}@example.org" for i in range(99)], "text"),
        ("c", [f"NHS{900100 + i % 30}" for i in range(90)], "text"),
        ("last_name", ["Li", "Ng", "Wu", "Ho", "Oh"] * 20, "text"),
        ("year", np.arange(1950, 2020), "number"),
        ("rank", RNG.permutation(100), "number"),
        ("cycle", np.tile(np.arange(1, 21), 5), "number"),
        ("store_id", [f"S{i % 25}" for i in range(1000)], "category"),
    ],
)
def test_identifiers(field_of, name, cells, kind):
    field, _ = field_of(cells, name)
    assert (field.kind, bool(field.categories)) == (kind, kind == "category")


def test_rare_and_unseen_values_share_a_category_that_holds_none_of_them(read):
    notes, cells = [], ["unknown", "other"] * 50 + [f"Ann {i}" for i in range(25)]
    schema = settle(read(csv(c=cells, x=RNG.normal(size=125))), note=notes.append)
    (field, _), later = schema.fields, read("c,x\nAnn 3,0\nBob,0\nOther,0\n,0\n(other),0\n")
    assert (field.categories, field.rare_values) == (["other", "unknown", "(other)"], 25)
    assert "25 values" in notes[0]
    assert SchemaReader(later, schema).categories(0).tolist() == [2, 2, 0, MISSING, 2]


def test_a_few_rare_values_keep_their_own_categories(field_of):
    field, notes = field_of(repeated(a=50, b=50, c=1, d=2))
    assert (field.categories, field.rare_values, notes) == (["a", "b", "c", "d"], 0, "")


def test_values_beyond_the_limit_are_rare(field_of):
    towns = [f"town {i}" for i in range(MOST_CATEGORIES + 7)]
    field, _ = field_of(towns * 3 + towns[7:])
    assert (set(field.categories), field.rare_values) == ({*towns[7:], "(other)"}, 7)


def test_thousands_of_whole_numbers_can_be_asked_for_as_categories(read):
    codes = [*range(2000)] * 3 + [*range(2000, 2100)]
    (field, _) = settle(read(csv(c=codes, x=RNG.normal(size=6100))), categorical=[0]).fields
    assert (len(field.categories), field.rare_values) == (2001, 100)
    with pytest.raises(InputError, match="with decimals"):
        settle(read(), categorical=[1])


def unit_types(array):
    encoding = fit_encoding(Dataset.from_array(array), EncodingSettings())
    return [kind for kind, size in encoding.unit_groups() for _ in range(size)]


@pytest.mark.parametrize("towns", [20, 1200])
@pytest.mark.parametrize("measured", [RNG.integers(35, 85, 2000), RNG.integers(5, size=2000)])
def test_a_sparse_table_is_read_as_when_saved_dense(towns, measured):
    table = np.c_[np.eye(towns)[RNG.integers(towns, size=2000)], measured]
    assert unit_types(scipy.sparse.csr_array(table)) == unit_types(table)


def test_documents_are_word_counts_and_sparse_images_are_pixels():
    frequencies = 1 / np.arange(1, 2001)
    documents = RNG.multinomial(150, frequencies / frequencies.sum(), 400)
    assert set(unit_types(scipy.sparse.csr_array(documents))) == {"counts"}
    assert set(unit_types(scipy.sparse.csr_array(patterns(300)[0].reshape(300, -1)))) == {"binary"}


@pytest.mark.parametrize("scale", [1, 255])
def test_measurements_beside_flags_are_not_pixels(scale):
    table = np.c_[RNG.integers(40, 220, (500, 20)) / scale, RNG.random((500, 40)) < 0.15]
    kinds = unit_types(table)
    assert set(kinds[:-40]) == {"softmax"} and kinds[-40:] == ["binary"] * 40


@pytest.mark.parametrize("first", [0, 101])
@pytest.mark.parametrize("ordered", [True, False])
def test_many_whole_labels_are_a_quantity_if_the_inputs_show_their_order(first, ordered):
    labels = np.arange(1000) % 100
    means = np.linspace(0, 3, 100)[:, None] if ordered else RNG.normal(size=(100, 3))
    data = Dataset.from_array(
        np.c_[means[labels] + RNG.normal(0, 0.5, (1000, 1)), RNG.normal(size=(1000, 20))],
        labels + first,
    )
    assert has_classes(data, fit_encoding(data, EncodingSettings()).apply(data)) != ordered


def test_one_column_that_moved_is_no_other_scale():
    summer = RNG.uniform(20, 30, (200, 1))
    encoding = fit_encoding(Dataset.from_array(summer), EncodingSettings())
    for winter in (summer - 25, summer[:3] - 25):
        assert "clipped" in encoding.apply(Dataset.from_array(winter)).notes[0]
    with pytest.raises(InputError, match="--any-scale"):
        encoding.apply(Dataset.from_array(summer * 1000))
    noted = encoding.apply(Dataset.from_array(summer * 1000).choosing(any_scale=True)).notes
    assert "another scale" in noted[0]


def test_one_clipped_value_and_an_empty_column_are_named(read):
    encoding = fit_encoding(read(csv(a=READINGS, b=READINGS[::-1])), EncodingSettings())
    later = read(csv(a=[90_000, *READINGS * 5], b=[""] * 1001), schema=encoding.schema)
    clipped, empty = encoding.apply(later).notes
    assert "1 of 1,001 in a" in clipped and empty.endswith("inputs: b.")
