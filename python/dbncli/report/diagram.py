"""The architecture in a few lines of text, with a histogram of each connection's weights."""

import numpy as np

from dbncli.model.model import Model
from dbncli.report.architecture import bin_counts, connections, nodes

_BINS = 25


def diagram(model: Model, unicode: bool) -> list[str]:
    """The model drawn as lines of text, from the top layer down to the visible one."""
    node, edge, bars = ("●", "│", " ▁▂▃▄▅▆▇█") if unicode else ("o", "|", " .:-=+*#@")
    layers = [f"{node} {each.name}: {each.detail}" for each in nodes(model)]
    lines, links = layers[:1], connections(model)
    width = max(len(link.name) for link in links)
    for link, above in zip(links, layers[1:], strict=True):
        (counts,), edges = bin_counts([link.weight], _BINS)
        histogram = "".join(bars[h] for h in np.ceil(8 * counts / counts.max()).astype(int))
        weights = f"weights {edges[0]:>8.3g} {histogram} {edges[-1]:.3g}"
        lines += [f"{edge}   {link.name:<{width}}  {weights}", above]
    return lines[::-1]
