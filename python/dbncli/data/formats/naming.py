"""Which of a file's named arrays are the features, and which the labels that go with them.

Names may be paths in MATLAB's notation, such as `rig.signal`, `Motion{2}` and `trial(3).eeg`.
Arrays whose names differ only in their indices form a series, which is named without them:
`Motion`, `trial.eeg`. Any other array is a series of one.
"""

import fnmatch
import re
from collections.abc import Collection, Iterable

from dbncli.errors import InputError

_FEATURE_WORDS = {"x", "data", "features", "images", "image", "inputs", "input"}
_LABEL_WORDS = {"y", "labels", "label", "target", "targets"}
_SPLIT_WORDS = {"train", "training", "test", "val", "valid", "validation"}
_INDEX = re.compile(r"\{\d+\}|\(\d+\)")
_MOST_LISTED = 30


class Described:
    """A base for collections of arrays that know more about them than their names."""

    texts: Collection[str] = ()  # These may be labels, but are never features beside numbers.
    asides: Collection[str] = ()  # These are settings and the like, saved beside the data.


def pick_features(names: Collection[str], selector: str | None, file: str) -> list[str]:
    """One array, or all the arrays of a series in their order."""
    chosen = _selected(names, selector, file)
    series = series_in(chosen)
    if len(series) == 1 and selector is not None:
        return chosen
    if len(series) == 1 and _names_only_labels(only := next(iter(series))):
        raise InputError(
            f"{file} holds only {only}, which is named like labels. "
            f"If it is the data, name it: {file}:{only}."
        )
    known = names if isinstance(names, Described) else Described()
    numeric = list(series_in(name for name in chosen if name not in known.texts))
    unlike_labels = [name for name in numeric or series if not names_labels(name)]
    likely = [name for name in unlike_labels if series[name][0] not in known.asides]
    likely = likely or unlike_labels
    candidates = (
        [name for name in likely if names_features(_field(name))]
        or [name for name in likely if names_features(name)]
        or likely
    )
    return series[_only(series, candidates, file)]


def matching(names: Collection[str], selector: str | None) -> list[str]:
    """The arrays that a pattern such as `*_DE_time` picks, in sorted order."""
    if selector is None or selector in names:
        return []
    return sorted(name for name in names if fnmatch.fnmatchcase(name, selector))


def pick_labels(names: Collection[str], selector: str | None, file: str) -> str:
    chosen = _selected(names, selector, file)
    candidates = _without_asides([name for name in chosen if names_labels(name)], names)
    if not candidates and len(rest := _without_asides(chosen, names)) == 1 and "." not in rest[0]:
        candidates = rest
    return _only(chosen, candidates, file)


def labels_for(features: str, names: Collection[str], file: str) -> str | None:
    """The array named like the features but for one word: `y_test` for `x_test`.

    The labels of a member of a series have its indices: `trial(2).y` for `trial(2).X`.
    """
    indices = _INDEX.findall(features)
    near = [name for name in names if indices[0] in name] if indices else names
    others = [name for name in near if name != features and _INDEX.findall(name) == indices]
    asides = names.asides if isinstance(names, Described) else ()
    others = [name for name in others if name not in asides or names_labels(name)]
    paths = {name: _INDEX.sub("", name) for name in others}
    path = _INDEX.sub("", features)
    partners = _partners(path, paths)
    if "." in path and not partners:
        struct = features.rpartition(".")[0]
        fields = {name: _field(paths[name]) for name in others if name.rpartition(".")[0] == struct}
        partners = _partners(_field(path), fields) or _partners(path.partition(".")[0], paths)
    partners = _without_asides(partners, names)
    if len(partners) > 1:
        raise InputError(
            f"{file} has several arrays of labels ({_listing(partners)}): "
            f"choose with --labels {file}:{partners[0]}."
        )
    return partners[0] if partners else None


def series_in(names: Iterable[str]) -> dict[str, list[str]]:
    """The members of each series, under its name."""
    series: dict[str, list[str]] = {}
    for name in names:
        series.setdefault(_INDEX.sub("", name), []).append(name)
    return series


def names_features(name: str) -> bool:
    return _role(name, _FEATURE_WORDS) is not None


def names_labels(name: str) -> bool:
    return _role(name, _LABEL_WORDS) is not None


def _names_only_labels(name: str) -> bool:
    """True of `y` and `train_labels`, but not of `acceleration_y`, which may well be data."""
    rest = _role(_field(name), _LABEL_WORDS)
    return rest is not None and all(word in _SPLIT_WORDS or word.isdecimal() for word in rest)


def _selected(names: Collection[str], selector: str | None, file: str) -> list[str]:
    """The arrays among which the selector leaves a choice, in the file's order."""
    if not names:
        raise InputError(f"{file} holds no arrays.")
    if selector is None:
        return list(names)
    if selector in names:
        return [selector]
    # A selector may leave out indices, and may stop at a struct.
    steps = (f"{re.escape(step)}(?:{_INDEX.pattern})*" for step in selector.split("."))
    path = re.compile(r"\.".join(steps) + r"(\..*)?")
    if found := list(filter(path.fullmatch, names)):
        return found
    found = [name for name in names if fnmatch.fnmatchcase(name, selector)]
    if len(series_in(found)) != 1:
        count = "several arrays" if found else "no array"
        raise InputError(f"{file} has {count} named {selector}; it has {_listing(names)}.")
    return found


def _only(names: Collection[str], candidates: list[str], file: str) -> str:
    if len(names) == 1:
        return next(iter(names))
    if len(candidates) != 1:
        example = next(iter(candidates or names))
        listing = _listing([*candidates, *names] if len(names) > _MOST_LISTED else names)
        raise InputError(
            f"{file} holds several arrays ({listing}): choose one, as {file}:{example}."
        )
    return candidates[0]


def _listing(names: Iterable[str]) -> str:
    """A series appears as its first and last members."""
    entries = [
        members[0] if len(members) == 1 else f"{members[0]} to {members[-1]}"
        for members in series_in(dict.fromkeys(names)).values()
    ]
    more = len(entries) - _MOST_LISTED
    return ", ".join(entries[:_MOST_LISTED]) + (f" and {more:,} more" if more > 0 else "")


def _without_asides(some: list[str], names: Collection[str]) -> list[str]:
    """Asides count only where there is nothing else."""
    asides = names.asides if isinstance(names, Described) else ()
    return [name for name in some if name not in asides] or some


def _partners(features: str, others: dict[str, str]) -> list[str]:
    """The keys of `others` whose values name the labels of these features."""
    rest = _role(features, _FEATURE_WORDS)
    if rest is None:
        rest = _words(features)
    partners = [key for key, name in others.items() if _role(name, _LABEL_WORDS) == rest]
    if not partners and [_role(name, _LABEL_WORDS) for name in others.values()] == [[]]:
        return list(others)
    return partners


def _field(name: str) -> str:
    return name.rpartition(".")[2]


def _words(name: str) -> list[str]:
    spaced = re.sub(r"(?:^|(?<=\.))([XYxy])(?=train|test|val)", r"\1_", name)
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", spaced)]


def _role(name: str, role_words: set[str]) -> list[str] | None:
    """The name's other words if one of them names the role, else None."""
    words = _words(name)
    if role_words is _FEATURE_WORDS and _LABEL_WORDS.intersection(words):
        return None
    rest = [word for word in words if word not in role_words]
    return rest if len(rest) < len(words) else None
