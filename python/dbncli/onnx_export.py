"""A model as an ONNX graph that takes raw rows."""

import json

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from dbncli import __version__
from dbncli.arrays import Array
from dbncli.errors import InputError
from dbncli.model import Dense, Model

# Runtimes lag behind the onnx package's defaults.
_IR_VERSION = 8
_OPSET = 17
_LARGEST_FILE = 2**31 - 2**20  # protobuf's limit, less room for the graph


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def add(self, operator: str, *inputs: str | Array, name: str = "", **attributes: int) -> str:
        """Append a node, and return its output's name. Arrays among its inputs become constants."""
        name = name or f"{operator.lower()}{len(self.nodes)}"
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        node = helper.make_node(operator, names, [name])
        node.attribute.extend(helper.make_attribute(*pair) for pair in attributes.items())
        self.nodes.append(node)
        return name

    def sigmoid_layers(self, value: str, layers: list[Dense]) -> str:
        for layer in layers:
            value = self.add("Sigmoid", self.add("Gemm", value, *layer))
        return value

    def _constant(self, array: Array) -> str:
        self.constants.append(numpy_helper.from_array(array, f"constant{len(self.constants)}"))
        return self.constants[-1].name


def to_onnx(model: Model) -> bytes:
    layers = model.network.layers if model.network else model.feature_layers()
    if sum(weight.nbytes + bias.nbytes for weight, bias in layers) > _LARGEST_FILE:
        raise InputError("This model is larger than the 2 GB that one ONNX file can hold.")
    graph, encoding, describe = _Graph(), model.encoding, helper.make_tensor_value_info
    low, high, scale, offset = (
        np.array(number, np.float32)
        for number in (encoding.low, encoding.high, encoding.scale, encoding.offset)
    )
    units = graph.add("Add", graph.add("Mul", graph.add("Clip", "input", low, high), scale), offset)
    features = graph.sigmoid_layers(units, model.feature_layers())
    if model.network is None:
        graph.add("Identity", features, name="features")
        outputs = [describe("features", TensorProto.FLOAT, ["rows", model.sizes[-1]])]
    else:
        classes = np.array(model.network.classes)
        text = classes.dtype.kind == "U"
        graph.add("Softmax", graph.add("Gemm", features, *layers[-1]), name="probabilities")
        best = graph.add("ArgMax", "probabilities", axis=1, keepdims=0)
        graph.add("Gather", classes.astype(object) if text else classes, best, name="label")
        outputs = [
            describe("probabilities", TensorProto.FLOAT, ["rows", len(classes)]),
            describe("label", TensorProto.STRING if text else TensorProto.INT64, ["rows"]),
        ]
    inputs = [describe("input", TensorProto.FLOAT, ["rows", encoding.columns])]
    exported = helper.make_model(
        helper.make_graph(graph.nodes, "dbn", inputs, outputs, graph.constants),
        ir_version=_IR_VERSION,
        opset_imports=[helper.make_opsetid("", _OPSET)],
        producer_name="dbn",
        producer_version=__version__,
        doc_string=f"Takes {encoding.describe()}.",
    )
    if model.network:
        helper.set_model_props(exported, {"classes": json.dumps(model.network.classes)})
    return bytes(exported.SerializeToString())
