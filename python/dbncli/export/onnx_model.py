"""A model as an ONNX file that takes raw rows."""

import json
from typing import assert_never

import numpy as np
from onnx import TensorProto, helper

from dbncli import __version__
from dbncli.export.description import input_columns
from dbncli.export.graph import Graph, floats
from dbncli.export.inputs import input_formulas
from dbncli.export.onnx_decoding import add_decoding
from dbncli.export.onnx_encoding import add_encoding, describe_input
from dbncli.export.steps import Chain, Convolve, LabelEnergies, Linear, Step
from dbncli.hidden_types import Activation
from dbncli.model.model import Model
from dbncli.model.tasks import Quantities, Reconstruction

# Runtimes lag behind the onnx package's defaults.
_IR_VERSION = 8
_OPSETS = {"": 17, "ai.onnx.ml": 2}


def to_onnx(model: Model) -> bytes:
    graph = Graph()
    units = add_encoding(graph, model.encoding, input_formulas(model))
    properties = _add_outputs(graph, units, model)
    if model.encoding.schema.names and [each.name for each in graph.inputs] == ["input"]:
        properties["columns"] = json.dumps(
            [model.encoding.schema.title(column) for column in input_columns(model.encoding)]
        )
    if windows := model.encoding.preparation.windows:
        properties |= {"window": str(windows.length), "step": str(windows.step)}
        channels = map(windows.recording.title, windows.recording.used)
        properties["channels"] = json.dumps(list(channels))
    domains = sorted({node.domain for node in graph.nodes})
    exported = helper.make_model(
        graph.finished(),
        ir_version=_IR_VERSION,
        opset_imports=[helper.make_opsetid(domain, _OPSETS[domain]) for domain in domains],
        producer_name="dbn",
        producer_version=__version__,
        doc_string=describe_input(model.encoding),
    )
    helper.set_model_props(exported, properties)
    return bytes(exported.SerializeToString())


def _add_outputs(graph: Graph, units: str, model: Model) -> dict[str, str]:
    """Returns the properties that name the outputs' columns."""
    chain, task, results = Chain.of(model), model.task, []
    for steps in chain.members:
        values = [units]
        for step in steps:
            values.append(_add_step(graph, step, values[-1]))
        results.append(values[-1])
    if len(results) > 1:
        values.append(graph.add("Mean", *results))
    for step in chain.ending:
        values.append(_add_step(graph, step, values[-1]))
    if task is None or isinstance(task, Reconstruction):
        features = values[chain.feature_steps[-1]]
        graph.output("features", features, TensorProto.FLOAT, model.sizes[-1])
        return {} if task is None else add_decoding(graph, model.encoding, values[-1], units)
    if isinstance(task, Quantities):
        scaled = graph.add(
            "Add", graph.add("Mul", values[-1], floats(task.scale)), floats(task.centre)
        )
        graph.output("prediction", scaled, TensorProto.FLOAT, task.outputs)
        return {"targets": json.dumps(task.names)}
    probabilities = values[-1]
    graph.output("probabilities", probabilities, TensorProto.FLOAT, task.outputs)
    best = graph.add("ArgMax", probabilities, axis=1, keepdims=0)
    text = isinstance(task.classes[0], str)
    label = graph.add("Gather", np.array(task.classes, object if text else np.int64), best)
    graph.output("label", label, TensorProto.STRING if text else TensorProto.INT64)
    return {"classes": json.dumps(task.classes)}


def _add_step(graph: Graph, step: Step, x: str) -> str:
    add = graph.add
    match step:
        case Linear(weight, bias):
            return add("Gemm", x, weight, bias)
        case Activation():
            return add(step.onnx, x)
        case LabelEnergies(preactivation, weight, bias):
            # Broadcasting saves copying the weights; the difference keeps the sum's rounding small.
            x = add("Unsqueeze", _add_step(graph, preactivation, x), np.array([1]))
            gains = add("Sub", add("Softplus", add("Add", x, weight)), add("Softplus", x))
            return add("Add", add("ReduceSum", gains, np.array([2]), keepdims=0), bias)
        case Convolve():
            return _add_convolution(graph, step, x)
        case _:
            assert_never(step)


def _add_convolution(graph: Graph, step: Convolve, x: str) -> str:
    """ONNX has its channels first."""
    add, each = graph.add, step.convolution
    image, output, (tall, wide) = each.image, each.output, each.pool
    x = add("Reshape", x, np.array([-1, image.height, image.width, image.channels]))
    filters = step.weight.reshape(*each.patch, image.channels, -1).transpose(3, 2, 0, 1)
    x = add(
        "Conv", add("Transpose", x, perm=[0, 3, 1, 2]), filters, step.bias, kernel_shape=each.patch
    )
    if each.group > 1:
        used = np.array([output.height * tall, output.width * wide])
        x = add("Slice", x, np.array([0, 0]), used, np.array([2, 3]))
        x = add(
            "Reshape", x, np.array([-1, output.channels, output.height, tall, output.width, wide])
        )
        x = add("ReduceLogSumExp", x, axes=[3, 5], keepdims=0)
    return add("Flatten", add("Transpose", x, perm=[0, 2, 3, 1]), axis=1)
