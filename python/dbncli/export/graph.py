"""A small builder of ONNX graphs."""

from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from dbncli.arrays import Array
from dbncli.errors import InputError

Value = str | Array  # a node's output, or a constant

_LARGEST_FILE = 2**31 - 2**24  # protobuf's limit, less room for the nodes


def floats(values: Any) -> Array:
    return np.asarray(values, np.float32)


class Graph:
    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self.inputs: list[ValueInfoProto] = []
        self.outputs: list[ValueInfoProto] = []
        self._bytes = 0

    def add(self, operator: str, *inputs: Value, name: str = "", **attributes: Any) -> str:
        """Append a node, and return its output's name."""
        name = name or f"dbn/{operator}{len(self.nodes)}"
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        self.nodes.append(helper.make_node(operator, names, [name], **attributes))
        return name

    def input(self, name: str, kind: int, columns: int) -> str:
        self.inputs.append(helper.make_tensor_value_info(name, kind, ["rows", columns]))
        return name

    def output(self, name: str, value: str, kind: int, *columns: int) -> None:
        self.add("Identity", value, name=name)
        self.outputs.append(helper.make_tensor_value_info(name, kind, ["rows", *columns]))

    def needed_nodes(self) -> list[NodeProto]:
        """Those that lead to an output."""
        wanted, nodes = {output.name for output in self.outputs}, []
        for node in reversed(self.nodes):
            if wanted.intersection(node.output):
                wanted.update(node.input)
                nodes.append(node)
        return nodes[::-1]

    def join(self, values: list[str]) -> str:
        return values[0] if len(values) == 1 else self.add("Concat", *values, axis=1)

    def _constant(self, array: Array) -> str:
        self._bytes += array.nbytes
        if self._bytes > _LARGEST_FILE:
            raise InputError(
                "This model is larger than the 2 GB that one ONNX file can hold. "
                "Export it as .safetensors."
            )
        self.constants.append(numpy_helper.from_array(array, f"dbn/constant{len(self.constants)}"))
        return self.constants[-1].name
