"""How an option is declared, and how values given by name become frozen, typed settings."""

import math
import numbers
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

from dbncli.errors import InputError


def flag(name: str) -> str:
    return "-" * min(2, len(name)) + name.replace("_", "-")


def is_list(value: Any) -> bool:
    return isinstance(value, Collection) and not isinstance(value, str)


def as_list(value: Any) -> list[Any]:
    return list(value) if is_list(value) else [value]


@dataclass(frozen=True)
class Option:
    """One option's declaration. Its name is that of the dataclass field that holds it."""

    kind: type  # int, float, bool or str: how the command line reads it
    help: str
    low: float = -math.inf
    high: float = math.inf
    choices: tuple[str, ...] = ()
    metavar: str = ""  # what the help calls the value; by default N, X or the choices
    usual: str = ""  # for the help: what a default of None comes to
    parse: Callable[[Any], Any] | None = None  # makes the field's value of text or a Python value
    short: str = ""  # a second flag, such as -o
    per_layer: bool = False  # takes one value for all layers, or one for each
    repeated: bool = False  # must be given once or more
    default: Any = None

    def field(self, default: Any = None) -> Any:
        """Declare a field of a `Settings` class as this option."""
        return field(default=default, metadata={"option": replace(self, default=default)})

    def check(self, name: str, value: Any) -> None:
        if self.choices and value not in self.choices:
            raise InputError(f"{flag(name)} must be {' or '.join(self.choices)}, not {value}.")
        if self.kind in (int, float) and not self.low <= value <= self.high:
            limits = "at least {:,}" if self.high == math.inf else "from {:,} to {:,}"
            raise InputError(
                f"{flag(name)} must be {limits.format(self.low, self.high)}, not {value}."
            )

    def convert(self, name: str, value: Any) -> Any:
        """Check a given value, and return it in the field's type. NumPy's scalars become
        Python's, so that a model records them as it would a command's."""
        if self.per_layer or self.repeated:
            return tuple(self._convert_one(name, each) for each in as_list(value))
        return self._convert_one(name, value)

    def _convert_one(self, name: str, value: Any) -> Any:
        if self.parse:
            return self.parse(value)
        plain = value.item() if getattr(value, "shape", None) == () else value
        if self.choices == ("on", "off") and isinstance(plain, bool):
            plain = "on" if plain else "off"
        if self.kind is bool and plain in (0, 1):
            plain = bool(plain)
        accepted: dict[type, type] = {int: numbers.Integral, float: numbers.Real}
        if not isinstance(plain, accepted.get(self.kind, self.kind)):
            raise InputError(f"{name} must be of type {self.kind.__name__}, not {value!r}.")
        self.check(name, plain)
        return self.kind(plain)


def group(kind: type["Settings"], renamed: Mapping[str, str] | None = None) -> Any:
    """Declare a field that holds another class's options: all of them, or only those to which
    `renamed` gives a name."""
    names = renamed or {name: name for name in kind.options()}
    return field(default_factory=kind, metadata={"group": kind, "names": names})


@dataclass(frozen=True)
class Settings:
    """The base of dataclasses whose fields are options, or groups of options."""

    def __post_init__(self) -> None:
        for each in fields(self):
            if "option" in each.metadata and (value := getattr(self, each.name)) is not None:
                each.metadata["option"].check(each.name, value)

    @classmethod
    def options(cls) -> dict[str, Option]:
        """Every option by name, with those of the groups, in the order of the help."""
        found = {}
        for each in fields(cls):
            if "option" in each.metadata:
                found[each.name] = each.metadata["option"]
            elif "group" in each.metadata:
                inner = each.metadata["group"].options()
                found |= {name: inner[own] for own, name in each.metadata["names"].items()}
        return found

    @classmethod
    def from_options(cls, given: Mapping[str, Any]) -> Self:
        """Build the settings from a value for each option's name. None means not given."""
        present = ((name, o) for name, o in cls.options().items() if given.get(name) is not None)
        return cls._assemble({name: option.convert(name, given[name]) for name, option in present})

    @classmethod
    def _assemble(cls, converted: Mapping[str, Any]) -> Self:
        values = {}
        for each in fields(cls):
            if "group" in each.metadata:
                names = each.metadata["names"].items()
                inner = {own: converted[name] for own, name in names if name in converted}
                values[each.name] = each.metadata["group"]._assemble(inner)
            elif each.name in converted:
                values[each.name] = converted[each.name]
        return cls(**values)
