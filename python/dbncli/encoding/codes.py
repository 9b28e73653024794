"""Codes: a table's rows with one number for each column, from which the core makes the units."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from dbncli.caching import cached
from dbncli.system.native import core

# What is made of a row's codes. The views differ only in what a binned number becomes.
View = Literal[
    "visible",  # the RBM's units: it is in one bin
    "interpolated",  # the same units, with the number shared by the two bins nearest to it
    "unbinned",  # it is one standardised unit, as an autoencoder takes and gives it
    "codes",  # nothing: a layer with ramps takes the codes themselves
]


class Code(NamedTuple):
    """What one code stands for. With the defaults it is the value of one unit.

    A category's code is its place, and a number's is its standardised value. Either is NaN if the
    cell is missing.
    """

    shares: Sequence[float] = ()  # of the training rows, for each unit of its softmax group
    edges: Sequence[float] = ()  # between a number's bins
    knots: Sequence[float] = ()  # where a number's ramps meet; with bins, one in each
    visible: bool = True  # otherwise only the network sees it

    @property
    def categories(self) -> int:
        return 0 if self.edges else len(self.shares)

    @property
    def visible_units(self) -> int:
        return max(1, len(self.shares)) if self.visible else 0


@dataclass(frozen=True)
class Codebook:
    codes: list[Code]

    def expansion(self, view: View) -> core.Expansion | None:
        if view not in self._expansions and view != "codes":
            columns = [
                (place, *_shares_and_edges(code, view))
                for place, code in enumerate(self.codes)
                if code.visible
            ]
            self._expansions[view] = core.Expansion(len(self.codes), columns)
        return self._expansions.get(view)

    def width(self, view: View) -> int:
        expansion = self.expansion(view)
        return expansion.units if expansion else len(self.codes)

    @cached
    def _expansions(self) -> dict[View, core.Expansion]:
        return {}


def _shares_and_edges(code: Code, view: View) -> tuple[Sequence[float], Sequence[float]]:
    if not code.edges or view == "visible":
        return code.shares, code.edges
    return (code.shares, code.knots) if view == "interpolated" else ((), ())
