"""The inputs of a network on a table, which cpp/network/ramps.h describes, and the way to them from
the RBM's visible units."""

from collections.abc import Iterator, Sequence

import msgspec
import numpy as np

from dbncli.arrays import Array, Floats
from dbncli.caching import cached
from dbncli.encoding.codes import Code
from dbncli.system.native import core


class RampColumn(msgspec.Struct, frozen=True, array_like=True):
    """The units for one code: a value and its ramps, or categories, or a value alone."""

    categories: int
    knots: list[float]
    means: list[float]  # of each unit, which are taken off

    @classmethod
    def of(cls, code: Code) -> "RampColumn":
        """With the code's own knots, and with means that give a missing cell each bin's share."""
        if code.knots:
            rows_above = np.cumsum(code.shares[:0:-1])[::-1] if code.shares else 0
            return cls(
                0, [*code.knots], [0, *np.broadcast_to(rows_above, len(code.knots) - 1).tolist()]
            )
        return cls(code.categories, [], [*code.shares] or [0])

    @classmethod
    def fit(cls, knots: Sequence[float], values: Array) -> "RampColumn":
        """For a value with these knots, or with none, given a sample of it."""
        filled = values[~np.isnan(values)].astype(float)
        ramps = np.clip((filled[:, None] - knots[:-1]) / np.diff(knots), 0, 1)
        means = np.column_stack([filled, ramps]).sum(axis=0) / max(1, len(filled))
        return cls(0, [*knots], means.tolist())


class Ramps(msgspec.Struct, frozen=True, dict=True):
    columns: list[RampColumn]  # one for each code

    @cached
    def native(self) -> core.Ramps:
        return core.Ramps([(each.categories, each.knots, each.means) for each in self.columns])

    @property
    def means(self) -> Array:
        return np.concatenate([column.means for column in self.columns])

    def check(self, codes: Sequence[Code]) -> None:
        """Raise ValueError unless these could be the ramps of those codes."""
        kinds = [(column.categories, bool(column.knots)) for column in self.columns]
        if kinds != [(code.categories, bool(code.knots)) for code in codes] or not self.native:
            raise ValueError("the ramps do not fit the columns")
        if np.abs(self.means).max() > np.finfo(np.float32).max:
            raise ValueError("the ramps' means are not finite")

    def from_visible(
        self, codes: Sequence[Code], weight: Floats, bias: Floats
    ) -> tuple[Floats, Floats]:
        """From a layer on the visible units, make the weight and bias of one on these units.

        A number at the mean of a bin gets that bin's weights, and one between two means a blend of
        both. Its value's own weight starts at 0, as do those of codes that the RBM does not see.
        """
        rows, bias = [], bias.astype(float)
        for code, column, (visible, _) in zip(codes, self.columns, self._spans(codes), strict=True):
            own = weight[visible] if code.visible else np.zeros((len(column.means), len(bias)))
            if code.edges:
                at_knots = _interpolated(own, code.knots, column.knots)
                own = np.vstack([np.zeros_like(bias), np.diff(at_knots, axis=0)])
                bias += at_knots[0]
            rows.append(own)
            bias += np.einsum("u,uh->h", column.means, own)
        return np.vstack(rows, dtype=np.float32), bias.astype(np.float32)

    def on_visible(self, codes: Sequence[Code], weight: Floats) -> Floats:
        """The way back, for showing: what each visible unit stands for in a layer on these units,
        but for a constant within each group."""
        rows = []
        for code, column, (_, units) in zip(codes, self.columns, self._spans(codes), strict=True):
            own = weight[units]
            if code.edges:
                at_knots = np.cumsum(own, axis=0) - own[0]
                own = _interpolated(at_knots, column.knots, code.knots) + np.outer(
                    code.knots, own[0]
                )
            rows.append(own[: code.visible_units])
        return np.vstack(rows, dtype=np.float32)

    def _spans(self, codes: Sequence[Code]) -> Iterator[tuple[slice, slice]]:
        """For each code, its part of the visible units, and its part of these units."""
        visible = units = slice(0, 0)
        for code, column in zip(codes, self.columns, strict=True):
            visible = slice(visible.stop, visible.stop + code.visible_units)
            units = slice(units.stop, units.stop + len(column.means))
            yield visible, units


def _interpolated(rows: Array, knots: Sequence[float], wanted: Sequence[float]) -> Array:
    """Given a row at each knot, the rows at the wanted points. Beyond the ends they stay level."""
    places = np.interp(wanted, knots, np.arange(len(knots)))
    lower = np.minimum(places.astype(int), len(knots) - 2)
    way = (places - lower)[:, None]
    return np.asarray((1 - way) * rows[lower] + way * rows[lower + 1])
