"""What the units of a stack with convolutions respond to, as patches of the image or signal."""

from collections.abc import Sequence

import numpy as np

from dbncli.architecture import Convolution
from dbncli.arrays import Array, Floats
from dbncli.model.layer_spec import LayerSpec
from dbncli.report.charts import Charts
from dbncli.report.exhibits import Chart, Exhibit, Picture
from dbncli.report.pictures import grid_png, signed

_MOST_CURVES, _MOST_POINTS = 4, 1024


def fields(weights: Sequence[Floats], specs: Sequence[LayerSpec], units: Array) -> Array:
    """The receptive fields of some units of the last layer: units by height by width by channels,
    from -1 to 1."""
    layers = [(weight, spec.convolution) for weight, spec in zip(weights, specs, strict=False)]
    weight, convolution = layers.pop()
    maps: Array = weight[:, units].T
    if convolution:
        maps = maps.reshape(len(units), *convolution.patch, -1)
    for weight, convolution in reversed(layers):
        maps = _normalised(_below(maps, weight, convolution) if convolution else maps @ weight.T)
    return _normalised(maps)


def field_exhibit(title: str, note: str, maps: Array, units: Array, charts: Charts) -> Exhibit:
    _, height, width, channels = maps.shape
    first = " The first channel." * (channels > 1)
    if height > 1 or width == 1:
        shown = maps if channels == 3 else maps[..., 0]
        return Picture(title, grid_png(signed(shown)), note + first * (channels != 3))
    x = np.arange(min(width, _MOST_POINTS))
    lines = {
        f"unit {u + 1}": (x, m[0, x, 0]) for u, m in zip(units[:_MOST_CURVES], maps, strict=False)
    }
    return Chart(title, charts.curves(lines, "sample"), f"The strongest units.{first}")


def _below(maps: Array, weight: Floats, convolution: Convolution) -> Array:
    """Every site of a pool adds each filter to its patch, as strongly as the map says."""
    if maps.ndim == 2:
        maps = maps.reshape(len(maps), convolution.output.height, convolution.output.width, -1)
    sites = maps.repeat(convolution.pool[0], axis=1).repeat(convolution.pool[1], axis=2)
    (count, height, width, _), (tall, wide) = sites.shape, convolution.patch
    filters = weight.reshape(tall, wide, convolution.image.channels, -1)
    below = np.zeros((count, height + tall - 1, width + wide - 1, filters.shape[2]), np.float32)
    for y, x in np.ndindex(tall, wide):
        below[:, y : y + height, x : x + width] += sites @ filters[y, x].T
    return below


def _normalised(maps: Array) -> Array:
    largest = np.abs(maps).max(axis=tuple(range(1, maps.ndim)), keepdims=True)
    return np.asarray(maps / np.where(largest > 0, largest, 1))
