"""A model as an ONNX file that takes raw rows."""

import json

import numpy as np
from onnx import TensorProto, helper

from dbncli import __version__
from dbncli.errors import InputError
from dbncli.export.graph import Graph, floats
from dbncli.export.onnx_encoding import add_encoding, describe_input, matrix_columns
from dbncli.model import Model, Predictor
from dbncli.tasks import Quantities

# Runtimes lag behind the onnx package's defaults.
_IR_VERSION = 8
_OPSETS = {"": 17, "ai.onnx.ml": 2}
_LARGEST_FILE = 2**31 - 2**24  # protobuf's limit, less room for the graph


def to_onnx(model: Model) -> bytes:
    layers = model.network.layers if model.network else model.feature_layers()
    if sum(weight.nbytes + bias.nbytes for weight, bias in layers) > _LARGEST_FILE:
        raise InputError("This model is larger than the 2 GB that one ONNX file can hold.")
    graph = Graph()
    value = add_encoding(graph, model.encoding)
    for layer in model.feature_layers():
        value = graph.add("Sigmoid", graph.add("Gemm", value, *layer))
    properties: dict[str, str] = {}
    if model.network:
        properties |= _add_head(graph, value, model.network)
    else:
        graph.output("features", value, TensorProto.FLOAT, model.sizes[-1])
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
        helper.make_graph(graph.nodes, "dbn", graph.inputs, graph.outputs, graph.constants),
        ir_version=_IR_VERSION,
        opset_imports=[helper.make_opsetid(domain, _OPSETS[domain]) for domain in domains],
        producer_name="dbn",
        producer_version=__version__,
        doc_string=describe_input(model.encoding),
    )
    helper.set_model_props(exported, properties)
    return bytes(exported.SerializeToString())


def _add_head(graph: Graph, features: str, network: Predictor) -> dict[str, str]:
    """Add the outputs, and return the properties that name their columns."""
    task, drive = network.task, graph.add("Gemm", features, *network.layers[-1])
    if isinstance(task, Quantities):
        values = graph.add("Add", graph.add("Mul", drive, floats(task.scale)), floats(task.centre))
        graph.output("prediction", values, TensorProto.FLOAT, task.outputs)
        return {"targets": json.dumps(task.names)}
    probabilities = graph.add("Softmax", drive)
    graph.output("probabilities", probabilities, TensorProto.FLOAT, task.outputs)
    best = graph.add("ArgMax", probabilities, axis=1, keepdims=0)
    text = isinstance(task.classes[0], str)
    label = graph.add("Gather", np.array(task.classes, object if text else np.int64), best)
    graph.output("label", label, TensorProto.STRING if text else TensorProto.INT64)
    return {"classes": json.dumps(task.classes)}
