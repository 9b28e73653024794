"""No split lets one side give the other away."""

import numpy as np
import pytest
import scipy.sparse

from dbncli.data.dataset import Dataset
from dbncli.data.options import ReadOptions
from dbncli.data.reading.read import read_dataset
from dbncli.encoding.fit import fit_encoding
from dbncli.settings.reading import Holdout
from dbncli.settings.training import EncodingSettings
from dbncli.training.splits.members import MemberFolds
from dbncli.training.splits.split import Split, folds, split_rows


def splits_of(data, classes=None, ordered=False):
    """A fifth for validation, then five folds."""
    rows = fit_encoding(data, EncodingSettings()).apply(data)
    held = split_rows(data, rows, np.arange(len(data)), classes, Holdout(0.2, ordered))
    cut = folds(data, rows, classes, 5, ordered)
    assert sorted(np.concatenate([fold.validation for fold in cut])) == list(range(len(data)))
    return [held, *cut]


def member_splits(data, classes=None, members=5, usable=None):
    rows = fit_encoding(data, EncodingSettings()).apply(data)
    usable = np.arange(len(data)) if usable is None else usable
    if (found := MemberFolds.of(data, rows, usable, classes, members)) is None:
        return []
    held_out = np.split(found.split.validation, found.ends[:-1])
    pairs = zip(found.trained, held_out, strict=True)
    return [Split(np.flatnonzero(trained), data, own) for trained, own in pairs]


@pytest.mark.parametrize("members", [2, 5, 8])
def test_members_hold_out_different_rows_of_every_class(rng, members):
    labels, weights = np.arange(1000) % 25 == 0, np.arange(1000) % 7 * 1.0
    data = Dataset.from_array(rng.normal(size=(1000, 2))).choosing(weights=weights)
    splits = member_splits(data, labels * 1, members, np.arange(100, 1000))
    held_out = np.concatenate([split.validation for split in splits])
    assert len(splits) == members and len(set(held_out)) == len(held_out)
    for split in splits:
        assert sorted([*split.training, *split.validation]) == [
            r for r in range(100, 1000) if r % 7
        ]
        assert len(split.validation) <= len(split.training) / 4 + 1
    assert np.ptp([labels[split.validation].sum() for split in splits]) <= 1


def test_members_share_folds_if_groups_are_few_and_have_none_if_there_is_one(rng):
    data = Dataset.from_array(rng.normal(size=(300, 2)))
    splits = member_splits(data.choosing(groups=np.arange(300) // 100))
    assert [len(set(split.validation // 100)) for split in splits] == [1] * 5
    assert not member_splits(data.choosing(groups=np.zeros(300, int)))


def test_splits_are_stratified_and_validation_leaves_a_lone_row(rng):
    labels = np.repeat([0, 1, 2, 3], [700, 200, 99, 1])
    held, *cut = splits_of(Dataset.from_array(rng.normal(size=(1000, 2))), labels)
    assert np.bincount(labels[held.validation], minlength=4).tolist() == [140, 40, 20, 0]
    assert sorted([*held.training, *held.validation]) == list(range(1000))
    counts = [np.bincount(labels[fold.validation], minlength=4) for fold in cut]
    assert np.ptp(counts, axis=0).max() == 1


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array, lambda x: (x > 0) * 255])
def test_groups_and_copies_stay_together(rng, form, ordered):
    originals, groups = np.arange(600), np.sort(rng.integers(80, size=600))
    originals[rng.choice(600, 20)] = rng.choice(600, 20)
    data = Dataset.from_array(form(rng.normal(size=(600, 60))[originals]))
    for each, keys in [(data, [originals]), (data.choosing(groups=groups), [originals, groups])]:
        classes = rng.integers(3, size=600)
        for split in splits_of(each, classes, ordered) + member_splits(each, classes):
            assert len(split.training) + len(split.validation) == 600
            assert 40 < len(split.validation) < 240
            assert not any(set(key[split.training]) & set(key[split.validation]) for key in keys)


@pytest.mark.parametrize("values", [[30], [500], [12, 10, 5], [50, 1, 1]])
def test_rows_that_agree_by_their_nature_are_not_taken_for_copies(rng, values):
    """Otherwise a member would hold out whole categories, and could learn nothing of them."""
    cells = np.column_stack([rng.integers(count, size=2000) for count in values])
    for split in member_splits(Dataset.from_array(cells.astype(float))):
        seen = set(map(tuple, cells[split.training]))
        assert np.mean([tuple(row) in seen for row in cells[split.validation]]) > 0.8


def test_ordered_splits_are_contiguous(rng):
    held, *cut = splits_of(Dataset.from_array(rng.normal(size=(100, 2))), None, True)
    assert held.validation.tolist() == list(range(80, 100))
    assert [fold.validation.tolist() for fold in cut] == np.arange(100).reshape(5, 20).tolist()


@pytest.mark.parametrize("window", ["16:16", "16:5", "16:1", "8:20"])
def test_windows_share_no_sample_across_a_split(tmp_path, window):
    """Each sample's value is its own, so shared ones can be seen in the rows themselves."""
    paths = [str(tmp_path / f"{name}.npy") for name in "ab"]
    np.save(paths[0], np.arange(1000.0))
    np.save(paths[1], np.arange(1000.0, 1700))
    data = read_dataset(paths, ReadOptions(window=window))
    assert np.all((data.content.values[:, 0] < 1000) == (data.content.values[:, -1] < 1000))
    of_members = member_splits(data)
    assert len(of_members) == 5
    for split in splits_of(data) + of_members:
        seen, held = (
            set(data.content.values[rows].ravel()) for rows in (split.training, split.validation)
        )
        assert not seen & held and min(held) < 1000 <= max(held)
        assert np.sum(np.diff(split.validation) > 1) <= 1  # one block in each file
        assert len(data) - len(split.training) - len(split.validation) <= 4 * 15
