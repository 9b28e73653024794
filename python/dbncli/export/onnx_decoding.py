"""An autoencoder's last step as ONNX nodes: from the visible units' input to raw columns."""

import json

import numpy as np
from onnx import TensorProto

from dbncli.encoding.binary import Flags, Pixels
from dbncli.encoding.category import Category
from dbncli.encoding.encoding import Encoding
from dbncli.encoding.real import Counts, Numbers
from dbncli.export.graph import Graph, floats


def add_decoding(graph: Graph, encoding: Encoding, drive: str, units: str) -> dict[str, str]:
    """Numbers come as `prediction`, and each column of text as `prediction_NAME`."""
    add, numbers, columns = graph.add, [], []
    for part, span in encoding.spans():
        chosen = np.arange(span.start, span.stop)
        x = add("Gather", drive, chosen, axis=1)
        match part:
            case Category():
                x = add("Concat", add("Neg", x), x, axis=1) if part.binary else x
                text = add(
                    "Gather",
                    np.array(encoding.schema.fields[part.columns[0]].categories, object),
                    add("ArgMax", x, axis=1),
                )
                name = f"prediction_{encoding.schema.header(part.columns[0])}"
                graph.output(name, text, TensorProto.STRING, 1)
                continue
            case Pixels() | Flags():
                x = add("Mul", add("Sigmoid", x), floats(np.subtract(part.high, part.low)))
                numbers.append(add("Add", x, floats(part.low)))
            case Numbers():
                x = add("Add", add("Mul", x, floats(part.scale)), floats(part.centre))
                x = add(
                    "Where",
                    np.array(part.knee) > 0,
                    add("Mul", add("Sinh", x), floats(part.knee)),
                    x,
                )
                x = add("Max", add("Add", x, floats(part.shift)), floats(part.least))
                numbers.append(add("Min", x, floats(part.most)))
            case Counts():
                length = add("ReduceSum", add("Gather", units, chosen, axis=1), np.array([1]))
                numbers.append(add("Mul", add("Softmax", x), length))
            case _:
                continue
        columns += part.columns
    if not numbers:
        return {}
    ordered = add("Gather", graph.join(numbers), np.argsort(columns), axis=1)
    graph.output("prediction", ordered, TensorProto.FLOAT, len(columns))
    return {"targets": json.dumps(list(map(encoding.schema.header, sorted(columns))))}
