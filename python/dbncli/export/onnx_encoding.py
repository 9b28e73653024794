"""The encoding as ONNX nodes: from raw columns to visible units."""

from typing import assert_never

import numpy as np
from onnx import TensorProto

from dbncli.data.fields.values import MISSING, category_places
from dbncli.data.missing import USUAL_WORDS
from dbncli.data.preparation import Windows
from dbncli.data.reading.windows import LEAST_MAGNITUDE, NOISE_FLOOR, taper
from dbncli.data.schema import Field, Schema
from dbncli.data.spelling import UNSEEN
from dbncli.encoding.encoding import Encoding
from dbncli.encoding.formula import Constants, Formula
from dbncli.export.description import has_text, input_columns
from dbncli.export.graph import Graph, floats
from dbncli.phrases import listing

# The share of a column's deviation by which rounding it to float32 may move a value.
_HARMLESS_ROUNDING = 1e-3


def add_encoding(graph: Graph, encoding: Encoding, formulas: list[Formula]) -> str:
    """Declare the inputs: one matrix if the model takes only numbers, else one for each column."""
    schema, long = encoding.schema, _too_long_for_float32(encoding)
    if has_text(encoding):
        names = {}
        for column in schema.used:
            kind = TensorProto.DOUBLE if column in long else TensorProto.FLOAT
            text = schema.fields[column].kind == "category"
            x = graph.input(schema.header(column), TensorProto.STRING if text else kind, 1)
            if not text:
                x = _with_gaps(graph, x, schema, [column], kind)
                x = graph.add("Cast", x, to=TensorProto.DOUBLE) if long else x
            names[column] = x
        sources = [
            names[each.column[0]]
            if each.kind == "category"
            else graph.join([names[column] for column in each.column])
            for each in formulas
        ]
    else:
        columns, kind = input_columns(encoding), TensorProto.DOUBLE if long else TensorProto.FLOAT
        if windows := encoding.preparation.windows:
            matrix = _window_rows(graph, windows)
        else:
            matrix = _with_gaps(
                graph, graph.input("input", kind, len(columns)), schema, columns, kind
            )
        sources = [
            matrix
            if each.column == columns
            else graph.add("Gather", matrix, np.searchsorted(columns, each.column), axis=1)
            for each in formulas
        ]
    units = [
        _units(graph, each, x, schema, bool(long))
        for each, x in zip(formulas, sources, strict=True)
    ]
    return graph.join(units)


def _too_long_for_float32(encoding: Encoding) -> list[int]:
    """The columns, such as times in seconds, whose variation float32 would round away."""
    long = encoding.schema.of_kind("time")
    for part, _ in encoding.spans() if not encoding.preparation.windows else ():
        each = part.formula()
        sizes, spread = np.abs(each.shift), np.where(each.knee, each.knee, 1) * each.scale
        rounding = np.where(np.logical_and(each.whole, sizes < 2**23), 0, sizes * 2.0**-24)
        long += np.array(each.column)[rounding > _HARMLESS_ROUNDING * spread].ravel().tolist()
    return long


def _with_gaps(graph: Graph, x: str, schema: Schema, columns: list[int], kind: int) -> str:
    """`x` with NaN in place of each code for a missing cell, and of infinity."""
    dtype = np.float64 if kind == TensorProto.DOUBLE else np.float32
    gaps = graph.add("IsInf", x)
    for codes in schema.code_rows(columns, schema.missing):
        gaps = graph.add("Or", gaps, graph.add("Equal", x, codes.astype(dtype)))
    return graph.add("Where", gaps, np.array(np.nan, dtype), x)


def _window_rows(graph: Graph, windows: Windows) -> str:
    """Declare the input of raw windows, and take their spectra as `log_spectra` does."""
    add, (_, channels) = graph.add, windows.shape
    x = graph.input("input", TensorProto.FLOAT, windows.length * channels)
    x = _with_gaps(
        graph, x, windows.recording, windows.recording.used * windows.length, TensorProto.FLOAT
    )
    if not windows.spectrum:
        return x
    x = add("Reshape", x, np.array([-1, windows.length, channels, 1]))
    x = add("Cast", x, to=TensorProto.DOUBLE)
    gaps, samples = add("IsNaN", x), np.array([1])
    filled = add("ReduceSum", add("Cast", add("Not", gaps), to=TensorProto.DOUBLE), samples)
    mean = add("Div", add("ReduceSum", add("Where", gaps, np.array(0.0), x), samples), filled)
    x = add("Mul", add("Where", gaps, mean, x), taper(windows.length)[:, None, None])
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
    long = listing(list(map(encoding.schema.title, _too_long_for_float32(encoding))))
    times = " A time is in seconds on the wall clock since 1970, or without a date since midnight."
    times *= bool(encoding.schema.of_kind("time"))
    if has_text(encoding):
        doubles = f" These are float64, to keep their digits: {long}." * bool(long)
        inputs = "one input for each column used, named like it"
        return f"It takes {inputs}, with raw values.{doubles}{times}"
    kind = f"float64, to keep the digits of {long}" if long else "float32"
    return f"It takes `input`: {kind}, rows by {len(input_columns(encoding)):,} raw values.{times}"


def _units(graph: Graph, formula: Formula, x: str, schema: Schema, doubles: bool) -> str:
    """The formula's units, from each one's cell in `x`. Numbers are float32 unless `doubles`."""
    add = graph.add
    if np.any(formula.period):
        x = _within_cycles(graph, formula, x)

    def unless_missing(units: str) -> str:
        return add("Where", add("IsNaN", x), floats(formula.fill), units)

    def less(offset: Constants) -> str:
        """The offset goes first, so that float32 keeps a small signal on a large one."""
        if doubles:
            return add("Cast", add("Sub", x, np.array(offset, float)), to=TensorProto.FLOAT)
        return add("Sub", add("Sub", x, floats(offset)), floats(np.array(offset) - floats(offset)))

    match formula.kind:
        case "binary":
            units = add("Div", less(formula.shift), floats(formula.scale))
            return unless_missing(add("Clip", units, floats(0), floats(1)))
        case "presence":
            return add("Cast", add("Not", add("IsNaN", x)), to=TensorProto.FLOAT)
        case "number":
            y = less(formula.shift)
            if (bent := np.array(formula.knee) > 0).any():
                knee = floats(np.where(bent, formula.knee, 1))
                y = add("Where", bent, add("Asinh", add("Div", y, knee)), y)
            y = add("Div", add("Sub", y, floats(formula.centre)), floats(formula.scale))
            # Clipping comes last, so that even a steep ramp ends at exactly 0 and 1.
            y = add("Max", y, floats(formula.standardised(formula.low)))
            return unless_missing(add("Min", y, floats(formula.standardised(formula.high))))
        case "count":
            return unless_missing(add("Round", add("Log", less(-1))))
        case "category":
            return _categories(graph, formula, x, schema)
        case _:
            assert_never(formula.kind)


def _within_cycles(graph: Graph, formula: Formula, x: str) -> str:
    """ONNX's Mod would keep the sign of a time before 1970."""
    add, recurs = graph.add, np.greater(formula.period, 0)
    period = np.where(recurs, formula.period, 1.0)
    ticks = add("Floor", add("Div", x, np.array(formula.tick, float)))
    turns = add("Floor", add("Div", ticks, period))
    return add("Where", recurs, add("Sub", ticks, add("Mul", turns, period)), x)


def _categories(graph: Graph, formula: Formula, x: str, schema: Schema) -> str:
    """A text turns its category's unit on. Any other cell gives the formula's `fill`."""
    field = schema.fields[formula.column[0]]
    spellings = _spellings(field, schema.missing)
    place = graph.add(
        "LabelEncoder",
        x,
        domain="ai.onnx.ml",
        keys_strings=list(spellings),
        values_int64s=list(spellings.values()),
        default_int64=UNSEEN,
    )
    is_own = graph.add("Equal", place, np.array(formula.category, np.int64))
    one_hot = graph.add("Cast", is_own, to=TensorProto.FLOAT)
    is_unknown = graph.add("Equal", place, np.array(UNSEEN, np.int64))
    return graph.add("Where", is_unknown, floats(formula.fill), one_hot)


def _spellings(field: Field, given: list[str] | None) -> dict[str, int]:
    """ONNX matches text exactly, so it is given what dbn makes of each usual spelling."""
    words = [*field.categories, *field.missing, *(sorted(USUAL_WORDS) if given is None else given)]
    cases = (str, str.lower, str.upper, str.title, str.capitalize)
    texts = list(dict.fromkeys(case(word) for word in words for case in cases))
    places = category_places(texts, field, given, declared=False)
    places[places == MISSING] = 0 if "" in field.categories else UNSEEN
    return {text: int(place) for text, place in zip(texts, places, strict=True) if place != UNSEEN}
