"""Which of a file's named arrays are the features, and which the labels that go with them."""

import fnmatch
import re
from collections.abc import Collection

from dbncli.errors import InputError

_FEATURE_WORDS = {"x", "data", "features", "images", "image", "inputs", "input"}
_LABEL_WORDS = {"y", "labels", "label", "target", "targets"}


def pick_features(names: Collection[str], selector: str | None, file: str) -> str:
    candidates = [name for name in names if _role(name, _FEATURE_WORDS) is not None]
    candidates = candidates or [name for name in names if _role(name, _LABEL_WORDS) is None]
    return _pick(names, candidates, selector, file)


def matching(names: Collection[str], selector: str | None) -> list[str]:
    """The arrays that a pattern such as `*_DE_time` picks, in sorted order."""
    if selector is None or selector in names:
        return []
    return sorted(name for name in names if fnmatch.fnmatchcase(name, selector))


def pick_labels(names: Collection[str], selector: str | None, file: str) -> str:
    candidates = [name for name in names if _role(name, _LABEL_WORDS) is not None]
    return _pick(names, candidates, selector, file)


def labels_for(features: str, names: Collection[str], file: str) -> str | None:
    """The array named like the features but for one word: `y_test` for `x_test`."""
    rest = _role(features, _FEATURE_WORDS)
    if rest is None:
        rest = _words(features)
    others = [name for name in names if name != features]
    partners = [name for name in others if _role(name, _LABEL_WORDS) == rest]
    if not partners and len(others) == 1 and _role(others[0], _LABEL_WORDS) == []:
        partners = others
    if len(partners) > 1:
        raise InputError(
            f"{file} has several arrays of labels ({', '.join(partners)}): "
            f"choose with --labels {file}:{partners[0]}."
        )
    return partners[0] if partners else None


def _pick(names: Collection[str], candidates: list[str], selector: str | None, file: str) -> str:
    if not names:
        raise InputError(f"{file} holds no arrays.")
    listing = ", ".join(names)
    if selector is not None:
        if len(found := [selector] if selector in names else matching(names, selector)) != 1:
            count = "several arrays" if found else "no array"
            raise InputError(f"{file} has {count} named {selector}; it has {listing}.")
        return found[0]
    if len(names) == 1:
        return next(iter(names))
    if len(candidates) != 1:
        example = next(iter(candidates or names))
        raise InputError(
            f"{file} holds several arrays ({listing}): choose one, as {file}:{example}."
        )
    return candidates[0]


def _words(name: str) -> list[str]:
    spaced = re.sub(r"^([XYxy])(?=train|test|val)", r"\1_", name)
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", spaced)]


def _role(name: str, role_words: set[str]) -> list[str] | None:
    """The name's other words if one of them names the role, else None."""
    words = _words(name)
    if role_words is _FEATURE_WORDS and _LABEL_WORDS.intersection(words):
        return None
    rest = [word for word in words if word not in role_words]
    return rest if len(rest) < len(words) else None
