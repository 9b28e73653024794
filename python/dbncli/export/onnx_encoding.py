"""The encoding as ONNX nodes: from raw columns to visible units."""

from typing import assert_never

import numpy as np
from onnx import TensorProto

from dbncli.data.column import MISSING
from dbncli.data.preparation import Windows
from dbncli.data.windows import LEAST_MAGNITUDE, NOISE_FLOOR, taper
from dbncli.encoding.binary import Flags, Pixels, Presence
from dbncli.encoding.category import Category
from dbncli.encoding.channels import Channels
from dbncli.encoding.encoding import AnyPart, Encoding
from dbncli.encoding.real import Counts, Numbers
from dbncli.export.description import has_text, input_columns
from dbncli.export.graph import Graph, floats


def add_encoding(graph: Graph, encoding: Encoding) -> str:
    """Declare the inputs: one matrix if the model takes only numbers, else one for each column."""
    layout = encoding.layout
    text = {part.columns[0] for part in encoding.parts if isinstance(part, Category)}
    if text:
        names = {}
        for column in encoding.used_columns():
            name = layout.header(column)
            kind = TensorProto.STRING if column in text else TensorProto.FLOAT
            names[column] = graph.input(name, kind, 1)
        sources = [graph.join([names[c] for c in part.columns]) for part in encoding.parts]
    else:
        columns = input_columns(encoding)
        if windows := encoding.preparation.windows:
            matrix = _window_rows(graph, windows)
        else:
            matrix = graph.input("input", TensorProto.FLOAT, len(columns))
        sources = [
            matrix
            if part.columns == columns
            else graph.add("Gather", matrix, np.searchsorted(columns, part.columns), axis=1)
            for part in encoding.parts
        ]
    return graph.join([_units(graph, *pair) for pair in zip(encoding.parts, sources, strict=True)])


def _window_rows(graph: Graph, windows: Windows) -> str:
    """From raw windows, sample after sample. See log_spectra, which also fills missing ones."""
    add, (_, channels) = graph.add, windows.shape
    x = graph.input("input", TensorProto.FLOAT, windows.length * channels)
    if not windows.spectrum:
        return x
    x = add("Reshape", x, np.array([-1, windows.length, channels, 1]))
    x = add("Mul", add("Cast", x, to=TensorProto.DOUBLE), taper(windows.length)[:, None, None])
    parts = add("DFT", x, axis=1, onesided=1)
    magnitudes = add("Sqrt", add("ReduceSumSquare", parts, axes=[3], keepdims=0))
    largest = add("ReduceMax", magnitudes, axes=[1])
    floor = add("Add", add("Mul", largest, np.array(NOISE_FLOOR)), np.array(LEAST_MAGNITUDE))
    spectra = add("Cast", add("Log", add("Add", magnitudes, floor)), to=TensorProto.FLOAT)
    return add("Flatten", spectra, axis=1)


def describe_input(encoding: Encoding) -> str:
    if windows := encoding.preparation.windows:
        channels = windows.shape[1]
        return (
            f"It takes `input`: float32, a row of {windows.length * channels:,} values for each "
            f"window of {windows.length:,} raw samples"
            + f", each sample's {channels} channels side by side" * (channels > 1)
            + (f", at {windows.rate:,} Hz with full scale at 1" if windows.rate else "")
            + f". The caller cuts the windows; training took one every {windows.step:,} samples."
            + " The export takes their spectra." * windows.spectrum
        )
    if has_text(encoding):
        return "It takes one input for each column used, named like it, with raw values."
    return f"It takes `input`: float32, rows by {len(input_columns(encoding)):,} raw values."


def _units(graph: Graph, part: AnyPart, x: str) -> str:
    add = graph.add

    def unless_missing(units: str, fill: float | list[float]) -> str:
        return add("Where", add("IsNaN", x), floats(fill), units)

    match part:
        case Pixels() | Flags():
            span = floats(np.subtract(part.high, part.low))
            units = add("Div", add("Sub", x, floats(part.low)), span)
            return unless_missing(add("Clip", units, floats(0), floats(1)), part.fill)
        case Presence():
            return add("Cast", add("Not", add("IsNaN", x)), to=TensorProto.FLOAT)
        case Numbers():
            # The shift comes first, so that float32 keeps a small signal on a large offset.
            rough = floats(part.shift)
            y = add("Sub", add("Sub", x, rough), floats(np.array(part.shift) - rough))
            y = add("Max", y, floats(np.subtract(part.low, part.shift)))
            y = add("Min", y, floats(np.subtract(part.high, part.shift)))
            if (bent := np.array(part.knee) > 0).any():
                knee = floats(np.where(bent, part.knee, 1))
                y = add("Where", bent, add("Asinh", add("Div", y, knee)), y)
            units = add("Div", add("Sub", y, floats(part.centre)), floats(part.scale))
            return unless_missing(units, 0)
        case Channels():
            units = _units(
                graph, part.each, add("Reshape", x, np.array([-1, len(part.each.columns)]))
            )
            return add("Reshape", units, np.array([-1, len(part.columns)]))
        case Counts():
            return unless_missing(add("Round", add("Log", add("Add", x, floats(1)))), 0)
        case Category():
            spellings = _spellings(part)
            place = add(
                "LabelEncoder",
                x,
                domain="ai.onnx.ml",
                keys_strings=list(spellings),
                values_int64s=list(spellings.values()),
                default_int64=len(part.categories),
            )
            return add("Flatten", add("Gather", part.table(), place), axis=1)
        case _:
            assert_never(part)


def _spellings(part: Category) -> dict[str, int]:
    """ONNX matches text exactly, so list the usual letter cases too."""
    exact = {text: place for place, text in enumerate(part.categories)}
    loose = exact | ({word: exact[""] for word in sorted(MISSING)} if "" in exact else {})
    cases = (str.lower, str.upper, str.title, str.capitalize)
    return {case(text): place for text, place in loose.items() for case in cases} | exact
