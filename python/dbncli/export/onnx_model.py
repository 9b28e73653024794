"""A model as an ONNX file that takes raw rows."""

import json

import numpy as np
from onnx import TensorProto, helper

from dbncli import __version__
from dbncli.errors import InputError
from dbncli.export.graph import Graph, floats
from dbncli.export.onnx_decoding import add_decoding
from dbncli.export.onnx_encoding import add_encoding, describe_input, matrix_columns
from dbncli.layer import Layer
from dbncli.model import Model
from dbncli.tasks import Quantities, Reconstruction

# Runtimes lag behind the onnx package's defaults.
_IR_VERSION = 8
_OPSETS = {"": 17, "ai.onnx.ml": 2}
_LARGEST_FILE = 2**31 - 2**24  # protobuf's limit, less room for the graph


def to_onnx(model: Model) -> bytes:
    layers = model.network.layers if model.network else model.feature_layers()
    if sum(weight.nbytes + bias.nbytes for weight, bias in layers) > _LARGEST_FILE:
        raise InputError("This model is larger than the 2 GB that one ONNX file can hold.")
    graph = Graph()
    units = add_encoding(graph, model.encoding)
    properties = _add_outputs(graph, units, model)
    if model.encoding.layout.names and [each.name for each in graph.inputs] == ["input"]:
        properties["columns"] = json.dumps(
            [model.encoding.layout.title(column) for column in matrix_columns(model.encoding)]
        )
    if windows := model.encoding.preparation.windows:
        properties |= {"window": str(windows.length), "step": str(windows.step)}
        channels = map(windows.recording.title, windows.recording.inputs)
        properties["channels"] = json.dumps(list(channels))
    domains = sorted({node.domain for node in graph.nodes})
    exported = helper.make_model(
        helper.make_graph(
            graph.needed_nodes(), "dbn", graph.inputs, graph.outputs, graph.constants
        ),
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
    depth, task = len(model.stack), model.task
    drives, values = [], [units]
    for index, layer in enumerate(
        model.network.layers if model.network else model.feature_layers()
    ):
        drives.append(graph.add("Gemm", values[-1], *layer))
        values.append(
            drives[-1] if index == model.linear_layer else graph.add("Sigmoid", drives[-1])
        )
    if task is None or isinstance(task, Reconstruction):
        graph.output("features", values[depth], TensorProto.FLOAT, model.sizes[-1])
        return {} if task is None else add_decoding(graph, model.encoding, drives[-1], units)
    if isinstance(task, Quantities):
        scaled = graph.add(
            "Add", graph.add("Mul", drives[-1], floats(task.scale)), floats(task.centre)
        )
        graph.output("prediction", scaled, TensorProto.FLOAT, task.outputs)
        return {"targets": json.dumps(task.names)}
    logits = drives[-1] if model.network else _label_logits(graph, drives[-1], model.stack[-1])
    probabilities = graph.add("Softmax", logits)
    graph.output("probabilities", probabilities, TensorProto.FLOAT, task.outputs)
    best = graph.add("ArgMax", probabilities, axis=1, keepdims=0)
    text = isinstance(task.classes[0], str)
    label = graph.add("Gather", np.array(task.classes, object if text else np.int64), best)
    graph.output("label", label, TensorProto.STRING if text else TensorProto.INT64)
    return {"classes": json.dumps(task.classes)}


def _label_logits(graph: Graph, drive: str, top: Layer) -> str:
    """Minus each label's free energy, less the terms that all share."""
    add, drive = graph.add, graph.add("Unsqueeze", drive, np.array([1]))
    gains = add(
        "Sub", add("Softplus", add("Add", drive, top.weight[top.inputs :])), add("Softplus", drive)
    )
    return add(
        "Add", add("ReduceSum", gains, np.array([2]), keepdims=0), top.visible_bias[top.inputs :]
    )
