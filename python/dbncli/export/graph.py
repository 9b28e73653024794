"""A small builder of ONNX graphs."""

from typing import Any

import numpy as np
from onnx import GraphProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from dbncli.arrays import Array
from dbncli.errors import InputError

Value = str | Array  # a node's output, or a constant

_LARGEST_FILE = 2**31 - 2**24  # protobuf's limit, less room for the nodes
# No input has these names, so that a column's input is named alike in every kind of model.
_USUAL_OUTPUTS = ("probabilities", "label", "prediction", "features")


def floats(values: Any) -> Array:
    return np.asarray(values, np.float32)


class Graph:
    """Values have provisional names until the graph is finished, since a column may be named like
    an output or like any value within, and ONNX needs all names to differ."""

    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self.inputs: list[ValueInfoProto] = []
        self.outputs: list[ValueInfoProto] = []
        self._input_values: list[str] = []
        self._output_values: list[str] = []
        self._bytes = 0

    def add(self, operator: str, *inputs: Value, **attributes: Any) -> str:
        """Append a node, and return its output's name."""
        name = f"dbn/{operator}{len(self.nodes)}"
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        self.nodes.append(helper.make_node(operator, names, [name], **attributes))
        return name

    def input(self, name: str, kind: int, columns: int) -> str:
        self.inputs.append(helper.make_tensor_value_info(name, kind, ["rows", columns]))
        self._input_values.append(f"dbn/input{len(self._input_values)}")
        return self._input_values[-1]

    def output(self, name: str, value: str, kind: int, *columns: int) -> None:
        self._output_values.append(self.add("Identity", value))
        self.outputs.append(helper.make_tensor_value_info(name, kind, ["rows", *columns]))

    def join(self, values: list[str]) -> str:
        return values[0] if len(values) == 1 else self.add("Concat", *values, axis=1)

    def finished(self) -> GraphProto:
        nodes = self._needed_nodes()
        graph = helper.make_graph(nodes, "dbn", self.inputs, self.outputs, self.constants)
        names = self._final_names()
        for node in graph.node:
            node.input[:] = [names[value] for value in node.input]
            node.output[:] = [names[value] for value in node.output]
        for constant in graph.initializer:
            constant.name = names[constant.name]
        for declared, value in zip(graph.input, self._input_values, strict=True):
            declared.name = names[value]
        return graph

    def _needed_nodes(self) -> list[NodeProto]:
        """The nodes that lead to an output."""
        wanted, nodes = set(self._output_values), []
        for node in reversed(self.nodes):
            if wanted.intersection(node.output):
                wanted.update(node.input)
                nodes.append(node)
        return nodes[::-1]

    def _final_names(self) -> dict[str, str]:
        """Outputs keep their names, and so does every input that can. Any other input takes the
        suffix `_input`, as often as is needed. The values within give way to both."""
        names = {"": ""}  # ONNX has the empty name for an operand that is left out.
        names |= zip(self._output_values, (each.name for each in self.outputs), strict=True)
        taken = {*names.values(), *_USUAL_OUTPUTS}

        def claim(value: str, name: str, suffix: str) -> None:
            while name in taken:
                name += suffix
            names[value] = name
            taken.add(name)

        inputs = zip(self._input_values, (each.name for each in self.inputs), strict=True)
        for value, name in sorted(inputs, key=lambda pair: pair[1] in taken):
            claim(value, name, "_input")
        results = [node.output[0] for node in self.nodes]
        for value in [*results, *(constant.name for constant in self.constants)]:
            if value not in names:
                claim(value, value, "_")
        return names

    def _constant(self, array: Array) -> str:
        self._bytes += array.nbytes
        if self._bytes > _LARGEST_FILE:
            raise InputError(
                "This model is larger than the 2 GB that one ONNX file can hold. "
                "Export it as .safetensors."
            )
        self.constants.append(numpy_helper.from_array(array, f"dbn/constant{len(self.constants)}"))
        return self.constants[-1].name
