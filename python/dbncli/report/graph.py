"""Where the graph's dots and lines go, and what each connection reveals when chosen."""

from dataclasses import dataclass

import numpy as np

from dbncli.model.model import Model
from dbncli.report.architecture import Connection, Node, connections, nodes
from dbncli.report.charts import Charts
from dbncli.report.exhibits import Chart, Exhibit
from dbncli.report.filters import filter_exhibits

_MOST_DOTS = 9
_WIDTH, _SPACING, _HEIGHT = 240, 27, 60  # as in the template


@dataclass(frozen=True)
class Level:
    """A layer, and the connection that leads up to it."""

    node: Node
    dots: list[float]
    connection: Connection | None
    lines: dict[str, str]  # an SVG path for each class of line
    exhibits: list[Exhibit]


def levels(model: Model, charts: Charts) -> list[Level]:
    visible, *others = layers = nodes(model)
    widest = max(node.units for node in layers)
    found = [Level(visible, _dots(visible.units, widest), None, {}, [])]
    for index, (node, link) in enumerate(zip(others, connections(model), strict=True)):
        dots = _dots(node.units, widest)
        filters = filter_exhibits(model, index, charts) if index < len(model.stack) else []
        lines = _lines(link, found[-1].dots, dots)
        found.append(Level(node, dots, link, lines, _histograms(link, charts) + filters))
    return found


def _dots(units: int, widest: int) -> list[float]:
    """Where across the page to draw a layer's dots. A wider layer gets more, and none more than it
    has units."""
    count = min(units, max(3, round(_MOST_DOTS * (units / widest) ** 0.25)))
    return [_WIDTH / 2 + _SPACING * (dot - (count - 1) / 2) for dot in range(count)]


def _lines(link: Connection, below: list[float], above: list[float]) -> dict[str, str]:
    """Each stands for the weight between two evenly spaced units."""
    rows, columns = link.weight.shape
    corner = link.weight[
        np.ix_(
            np.arange(len(below)) * rows // len(below),
            np.arange(len(above)) * columns // len(above),
        )
    ]
    usual, paths = np.median(np.abs(corner)), dict[str, str]()
    for (i, j), weight in np.ndenumerate(corner):
        kind = ("excites" if weight > 0 else "inhibits") + " weak" * bool(abs(weight) <= usual)
        paths[kind] = paths.get(kind, "") + f"M{below[i]:g} {_HEIGHT}L{above[j]:g} 0"
    return paths


def _histograms(link: Connection, charts: Charts) -> list[Exhibit]:
    parameters = {
        "Weights": link.weights,
        "Visible biases": link.visible_biases,
        "Hidden biases" if link.visible_biases else "Biases": link.hidden_biases,
    }
    found: list[Exhibit] = []
    for title, versions in parameters.items():
        for first in list(versions.values())[:1]:
            mean, deviation = first.mean(dtype=np.float64), first.std(dtype=np.float64)
            note = f"Mean {mean:.3g}, deviation {deviation:.3g}"
            found.append(Chart(title, charts.histogram(versions), note))
    return found
