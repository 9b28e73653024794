"""What hidden units respond to, in terms of the inputs."""

from collections.abc import Sequence

import numpy as np

from dbncli.arrays import Array, Floats
from dbncli.encoding.binary import Presence
from dbncli.encoding.encoding import Encoding
from dbncli.model.model import Model
from dbncli.report.charts import Charts
from dbncli.report.exhibits import Exhibit, Picture, Rankings, strongest_units
from dbncli.report.pictures import ACROSS, MOST_PIXELS, grid_png, image_shape, signed
from dbncli.report.receptive_fields import field_exhibit, fields

_SHALLOW = 6  # in deeper stacks, each layer gets less of the page
_NAMES = 6
_MOST_CELLS = 1 << 23


def filter_exhibits(model: Model, index: int, charts: Charts) -> list[Exhibit]:
    """Show one layer's units with the largest weights, before and after any fine-tuning."""
    encoding, depth, shape = model.encoding, len(model.stack), image_shape(model.encoding)
    stack = [layer.given_label(None).recogniser().weight for layer in model.stack[: index + 1]]
    versions = {"Filters": stack}
    if model.predictor.fine_tuned:
        tuned = [layer.weight for layer in model.predictor.features[: index + 1]]
        if ramps := model.predictor.features[0].ramps:
            tuned[0] = ramps.on_visible(encoding.codes, tuned[0])
        versions = {"Filters, pretrained": stack, "Filters, fine-tuned": tuned}
    rows = 1 if depth > _SHALLOW else 4 // len(versions)
    convolution = model.specs[0].convolution
    widest = max(*model.sizes, convolution.detectors if convolution else 0)
    count = min(ACROSS * rows if shape or convolution else 4 * rows, 1 + _MOST_CELLS // widest)
    sizes = np.einsum("vh,vh->h", stack[-1], stack[-1], dtype=np.float64)
    units = np.argsort(-sizes, kind="stable")[:count]
    note = (
        f"The {len(units)} strongest of {len(sizes):,} units" if len(sizes) > count else "All units"
    )
    note += ", traced linearly down to the inputs." if index else "."
    note += "" if shape and len(shape) == 3 else " Red excites a unit, and blue inhibits it."
    exhibits: list[Exhibit] = []
    for title, weights in versions.items():
        if len(weights[0]) != len(stack[0]):  # an autoencoder has no bins
            encoding = encoding.unbinned
        if convolution:
            maps = fields(weights, model.specs, units)
            exhibits.append(field_exhibit(title, note, maps, units, charts))
        elif shape:
            filters = _on_inputs(weights, units, encoding)
            pixels = MOST_PIXELS // max(1, depth // 2)
            picture = grid_png(filter_pictures(filters, encoding, shape), pixels)
            exhibits.append(Picture(title, picture, note))
        else:
            lists = [
                strongest_units(encoding, _one_bin_each(each, encoding), _NAMES)
                for each in _on_inputs(weights, units, encoding)
            ]
            titles = [f"h{unit + 1}" for unit in units]
            exhibits.append(Rankings(title, list(zip(titles, lists, strict=True)), note))
        note = "The same units."
    return exhibits


def filter_pictures(filters: Array, encoding: Encoding, shape: tuple[int, ...]) -> Array:
    """An RGB picture of each filter, whose weights are from -1 to 1. Constant pixels have none."""
    columns = np.zeros((len(filters), encoding.schema.width), np.float32)
    for part, span in encoding.spans():
        if not isinstance(part, Presence):
            columns[:, part.columns] = filters[:, span]
    return signed(columns[:, encoding.schema.inputs].reshape(-1, *shape))


def _on_inputs(weights: Sequence[Floats], units: Array, encoding: Encoding) -> Array:
    """Units by inputs: each the weighted sum of the filters below it (Lee et al., 2008)."""
    filters = _normalised(weights[-1][:, units])
    for weight in reversed(weights[:-1]):
        filters = _normalised(weight @ filters)
    start = 0
    for kind, size in encoding.unit_groups():
        if kind in ("softmax", "counts") and size > 1:  # only differences within a group matter
            filters[start : start + size] -= filters[start : start + size].mean(axis=0)
        start += size
    return _normalised(filters).T


def _one_bin_each(weights: Array, encoding: Encoding) -> Array:
    """The weights with only the strongest bin of each number, whose neighbours say much the same
    and would crowd other columns out."""
    kept, start = weights.copy(), 0
    for code in encoding.codes:
        own = kept[start : (start := start + code.visible_units)]
        if code.edges:
            own[np.arange(len(own)) != np.abs(own).argmax()] = 0
    return kept


def _normalised(filters: Array) -> Array:
    largest = np.abs(filters).max(axis=0)
    return np.asarray(filters / np.where(largest > 0, largest, 1))
