"""Labels and weights from another file stay with their rows."""

import numpy as np
import pytest

from dbncli.data.fields.targets import label_texts
from dbncli.errors import InputError
from dbncli.model.tasks import Classes

COUNT = 30
LABELS = ["p" if row % 3 else "n" for row in range(COUNT)]
ROWS = [f"{row * 7 % 31}.5,{row % 4}" for row in range(COUNT)]


@pytest.fixture
def labels(read, tmp_path):
    """The label that each row of these lines gets from those."""

    def labels(data_lines, label_lines, source="y"):
        (tmp_path / "y").write_text("\n".join(label_lines) + "\n")
        texts, places = label_texts(read("\n".join(data_lines) + "\n", labels=source))
        return [texts[place] for place in places]

    return labels


def but(values, place, *others):
    return [*values[:place], *others, *values[place + 1 :]]


@pytest.mark.parametrize("header", [[], ["label"], ["0"]])
@pytest.mark.parametrize("place", [0, 7, COUNT - 2])
class TestAGap:
    @pytest.mark.parametrize("gap", ['""', ""])
    def test_among_the_labels_shifts_nothing(self, labels, header, place, gap):
        assert labels(["a,b", *ROWS], header + but(LABELS, place, gap)) == but(LABELS, place, "")

    def test_among_the_rows_takes_its_label_with_it(self, labels, header, place):
        assert labels(["a,b", *but(ROWS, place, ",")], header + LABELS) == but(LABELS, place)

    def test_among_the_rows_needs_no_label(self, labels, header, place):
        assert labels(["a,b", *but(ROWS, place, ",")], header + but(LABELS, place)) == but(
            LABELS, place
        )

    def test_on_each_side(self, labels, header, place):
        found = labels(["a,b", *but(ROWS, place, ",")], header + but(LABELS, 12, '""'))
        assert found == but(but(LABELS, 12, ""), place)


def test_an_empty_last_label_does_not_make_the_header_one(labels):
    rare = but(LABELS, 5, "q")[:-1]
    assert labels(ROWS, ["label", *rare, ""]) == [*rare, ""]
    with pytest.raises(InputError, match="with and without a header"):
        labels(ROWS, ["kind", *rare, ""])


def test_the_class_999_is_a_class(read):
    classes = [*range(1, 12), 999] * 5
    data = read("x,y\n" + "".join(f"{y % 5},{y}\n" for y in classes), target="y")
    assert Classes.fit(data).classes == classes[:12]


def test_arrays_and_weights_are_paired_alike(read):
    text, numbers = "\n".join(["a,b", *but(ROWS, 7, ",")]), np.arange(1.0, COUNT + 1)
    choices = read(text, labels=numbers, weights=numbers).choices
    assert choices.labels["y"].numbers.tolist() == but(numbers.tolist(), 7)
    np.testing.assert_allclose(choices.weights / choices.weights[0], np.delete(numbers, 7))


@pytest.mark.parametrize(
    "lines", [["label", *LABELS[1:]], ["p", *LABELS], [f"{i}.5" for i in range(COUNT + 1)]]
)
def test_one_label_too_few_or_too_many_is_refused(labels, lines):
    with pytest.raises(InputError, match="has 30 rows, but y has"):
        labels(ROWS, lines)


def test_an_identifier_pairs_the_rows_and_is_no_label(labels):
    data = ["Id,a,b", *(f"k{i},{row}" for i, row in enumerate(ROWS))]
    keyed = [f"k{i},{label}" for i, label in enumerate(LABELS)]
    assert labels(data, ["id,Class", *reversed(but(keyed, 4))]) == but(LABELS, 4, "")
    assert labels(data, [",Class", *reversed(keyed)]) == LABELS
    with pytest.raises(InputError, match="for certain"):
        numbered = [line.removeprefix("k") for line in reversed(keyed)]
        labels([line.removeprefix("Id").removeprefix("k") for line in data], [",Class", *numbered])
    assert labels(ROWS, [",label", *(f"{i},{label}" for i, label in enumerate(LABELS))]) == LABELS
    with pytest.raises(InputError, match="does not pair"):
        labels(data, ["Id,Class", *("z" + line for line in keyed)])


@pytest.mark.parametrize("flags", [("0", "1"), ("False", "True")])
def test_one_hot_columns_are_classes(labels, read, flags):
    lines = [f"{flags[label == 'n']},{flags[label == 'p']}" for label in LABELS]
    assert labels(ROWS, ["n,p", *lines]) == LABELS
    assert labels(ROWS, lines) == [str(int(label == "p")) for label in LABELS]
    table = ["a,b,n,p", *map(",".join, zip(ROWS, lines, strict=True))]
    assert Classes.fit(read("\n".join(table), target="n,p")).classes == ["n", "p"]


def test_one_of_several_columns_can_be_picked(labels):
    lines = ["kind,remark", *(f"{label},fine" for label in LABELS)]
    with pytest.raises(InputError, match="--labels FILE:remark"):
        labels(ROWS, lines)
    assert labels(ROWS, lines, "y:kind") == LABELS
