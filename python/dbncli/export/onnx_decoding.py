"""An autoencoder's last step as ONNX nodes: from the visible units' input to raw columns."""

import json

import numpy as np
from onnx import TensorProto

from dbncli.encoding.encoding import Encoding
from dbncli.export.graph import Graph, floats


def add_decoding(
    graph: Graph, encoding: Encoding, preactivation: str, units: str
) -> dict[str, str]:
    """Numbers come as `prediction`, and each column of text as `prediction_NAME`."""
    add, numbers, columns = graph.add, [], list[int]()
    for part, span in encoding.spans():
        formula, chosen = part.formula(), np.arange(span.start, span.stop)
        x = add("Gather", preactivation, chosen, axis=1)
        match formula.kind:
            case "category":
                categories = np.array(encoding.schema.fields[formula.column[0]].categories, object)
                if len(chosen) < len(categories):  # two categories share one unit
                    x = add("Concat", add("Neg", x), x, axis=1)
                text = add("Gather", categories, add("ArgMax", x, axis=1))
                name = f"prediction_{encoding.schema.header(formula.column[0])}"
                graph.output(name, text, TensorProto.STRING, 1)
                continue
            case "binary":
                x = add("Mul", add("Sigmoid", x), floats(formula.scale))
                numbers.append(add("Add", x, floats(formula.shift)))
            case "number":
                x = add("Add", add("Mul", x, floats(formula.scale)), floats(formula.centre))
                x = add(
                    "Where",
                    np.array(formula.knee) > 0,
                    add("Mul", add("Sinh", x), floats(formula.knee)),
                    x,
                )
                x = add("Max", add("Add", x, floats(formula.shift)), floats(formula.least))
                numbers.append(add("Min", x, floats(formula.most)))
            case "count":
                length = add("ReduceSum", add("Gather", units, chosen, axis=1), np.array([1]))
                numbers.append(add("Mul", add("Softmax", x), length))
            case _:
                continue
        columns += formula.column
    if not numbers:
        return {}
    ordered = add("Gather", graph.join(numbers), np.argsort(columns), axis=1)
    graph.output("prediction", ordered, TensorProto.FLOAT, len(columns))
    return {"targets": json.dumps(list(map(encoding.schema.header, sorted(columns))))}
