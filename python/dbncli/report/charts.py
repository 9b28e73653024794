"""Charts, drawn by Matplotlib as SVG whose text stays text."""

import contextlib
import io
import re
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import matplotlib
import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import MaxNLocator

from dbncli.arrays import Array, Floats
from dbncli.report.architecture import bin_counts

COLOURS = [
    *("#2f6db5", "#e0803a", "#3a9c7d", "#c4485b", "#8465b8"),
    *("#8a6a4f", "#d983bd", "#b3ae38", "#46b5d1", "#39424e"),
]
_GREY = "#b4bac4"
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "text.parse_math": False,  # a name may hold dollar signs
    "font.size": 8.5,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": _GREY,
    "axes.formatter.limits": (-4, 6),
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "legend.handlelength": 1.0,
    "legend.handletextpad": 0.5,
    "legend.columnspacing": 1.0,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.color", "ytick.color"), "#566070"),
}


@contextlib.contextmanager
def drawing() -> Iterator["Charts"]:
    """Whatever the user's own Matplotlib settings are."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently")  # the browser has the fonts
        yield Charts()


class Charts:
    """Draws a page's charts. It numbers them, since they must not share identifiers."""

    def __init__(self) -> None:
        self._drawn = 0

    def histogram(self, versions: Mapping[str, Floats]) -> str:
        axes = _axes((2.7, 1.7), left=0.05, bottom=0.14, top=0.86)
        bins = int(np.clip(2 * max(each.size for each in versions.values()) ** 0.5, 9, 60))
        counts, edges = bin_counts(list(versions.values()), bins)
        marks = [axes.stairs(counts[0], edges, fill=True, alpha=0.8)]
        marks += [axes.stairs(each, edges, lw=1.2) for each in counts[1:]]
        axes.set_yticks([])
        axes.spines["left"].set_visible(False)
        _legend(axes, marks, list(versions))
        return self._svg(axes)

    def curves(
        self, lines: Mapping[str, tuple[Array, Array]], along: str, kept: int | None = None
    ) -> str:
        axes = _axes((3.6, 2.2), left=0.15, bottom=0.19, top=0.88)
        marks = [
            axes.plot(x, y, "o-", lw=1.5, ms=2.5 * (len(x) < 25))[0] for x, y in lines.values()
        ]
        names = list(lines)
        if kept is not None:
            marks.append(axes.axvline(kept, color=_GREY, ls="--", lw=1))
            names.append("kept")
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
        axes.set_xlabel(along)
        axes.grid(axis="y", color="#eceef2")
        _legend(axes, marks, names)
        return self._svg(axes)

    def groups(self, points: Array, groups: list[tuple[str, Array]], along: tuple[str, str]) -> str:
        """Points in no group are grey."""
        axes = _axes((5.2, 4), left=0.12, bottom=0.12, top=0.97)
        rest = ~np.any([np.zeros(len(points), bool), *(members for _, members in groups)], axis=0)
        dots: dict[str, Any] = {"s": 11, "lw": 0, "alpha": 0.75, "rasterized": True}
        axes.scatter(*points[rest].T, color=_GREY if groups else COLOURS[0], **dots)
        marks = [
            axes.scatter(*points[members].T, color=colour, **dots)
            for (_, members), colour in zip(groups, COLOURS, strict=False)
        ]
        if groups:
            legend = axes.legend(
                marks, [" "] * len(marks), loc="upper left", bbox_to_anchor=(1, 1), markerscale=2
            )
            # Set afterwards, since Matplotlib may drop a label that starts with an underscore.
            for text, (name, _) in zip(legend.get_texts(), groups, strict=True):
                text.set_text(name)
        axes.set(xlabel=along[0], ylabel=along[1])
        return self._svg(axes, tight=True)

    def shaded(self, points: Array, values: Array, name: str, along: tuple[str, str]) -> str:
        axes = _axes((5.6, 4), left=0.12, bottom=0.12, top=0.97)
        dots = axes.scatter(points[:, 0], points[:, 1], 11, values, lw=0, rasterized=True)
        axes.figure.colorbar(dots, label=name)
        axes.set(xlabel=along[0], ylabel=along[1])
        return self._svg(axes, tight=True)

    def agreement(self, actual: Array, predicted: Array) -> str:
        axes = _axes((3.6, 3.2), left=0.2, bottom=0.14, top=0.94)
        ends = [actual.min(), actual.max()]
        axes.plot(ends, ends, color=_GREY, lw=1)
        axes.scatter(actual, predicted, 9, lw=0, alpha=0.55, rasterized=True)
        axes.set(xlabel="actual", ylabel="predicted")
        return self._svg(axes)

    def _svg(self, axes: Axes, tight: bool = False) -> str:
        self._drawn += 1
        matplotlib.rcParams["svg.hashsalt"] = str(self._drawn)
        figure, text = axes.get_figure(), io.StringIO()
        assert isinstance(figure, Figure)
        figure.savefig(
            text,
            format="svg",
            dpi=170,
            transparent=True,
            bbox_inches="tight" if tight else None,
            metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")),
        )
        # Inside HTML, SVG needs no prologue or namespaces, and its groups no names.
        box, body = re.findall(r'<svg [^>]*(viewBox="[^"]*")[^>]*>(.*)', text.getvalue(), re.S)[0]
        body = re.sub(r'<g id="[^"]*"', "<g", re.sub(r"<style.*?</style>", "", body))
        return f"<svg {box}>" + re.sub(r"\s*\n\s*", " ", body)


def _axes(size: tuple[float, float], left: float, bottom: float, top: float) -> Axes:
    """Fixed margins and few ticks halve the time that a chart takes."""
    axes = Figure(size).add_axes((left, bottom, 0.95 - left, top - bottom))
    axes.locator_params(nbins=4)
    return axes


def _legend(axes: Axes, marks: list[Any], names: list[str]) -> None:
    if len(names) > 1:
        axes.legend(
            marks,
            names,
            loc="lower right",
            bbox_to_anchor=(1, 1),
            ncols=4,
            borderaxespad=0,
            fontsize=8 if len(names) < 3 else 7,
        )
