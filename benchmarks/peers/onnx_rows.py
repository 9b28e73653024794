"""Run an exported model under onnxruntime on the rows of an .npz, and save one output as .npy.

The caller times this whole process, so it imports no more than a user's script would.
"""

import argparse
import json

import numpy as np
import onnxruntime

CHUNK_ROWS = 1024  # enough for full-speed products, few enough for activations to stay in cache


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help=".onnx file")
    parser.add_argument("data", help=".npz with raw rows in X")
    parser.add_argument("result", help=".npy to write")
    parser.add_argument("--output", choices=["features", "label", "probabilities"], required=True)
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()

    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = options.threads
    session = onnxruntime.InferenceSession(options.model, settings, ["CPUExecutionProvider"])
    with np.load(options.data) as arrays:
        raw = arrays["X"]
    rows = raw.reshape(len(raw), -1)

    with open(options.result, "wb") as file:
        for start in range(0, len(rows), CHUNK_ROWS):
            chunk = rows[start : start + CHUNK_ROWS].astype(np.float32)
            values = session.run([options.output], {"input": chunk})[0]
            if start == 0:  # streaming is quicker than gathering half a gigabyte of features
                header = np.lib.format.header_data_from_array_1_0(values)
                header["shape"] = (len(rows), *values.shape[1:])
                np.lib.format.write_array_header_1_0(file, header)
            values.tofile(file)

    print(json.dumps({"rows": len(rows)}))


if __name__ == "__main__":
    main()
