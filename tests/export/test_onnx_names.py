"""An ONNX export loads and answers rightly, whatever the columns are named."""

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest

import dbncli

ROWS = 60


def table_of(names, rng):
    """A column of text named `kind`, and then columns of numbers."""
    numbers = {name: rng.normal(size=ROWS).astype(np.float32) for name in names}
    return pd.DataFrame({"kind": rng.choice(["u", "v", "w"], ROWS)} | numbers)


def exported(table, path, labels=None, **options):
    model = dbncli.pretrain(table, layers="auto,4", epochs=1)
    model = dbncli.finetune(model, table, labels, epochs=2, **options)
    model.export(path)
    onnx.checker.check_model(path, full_check=True)
    return model


def run(path, table, input_names):
    """The outputs by name, when each column is given to the input that is named for it."""
    session = onnxruntime.InferenceSession(path)
    columns = [table[name].to_numpy()[:, None] for name in table]
    results = session.run(None, dict(zip(input_names, columns, strict=True)))
    return dict(zip((each.name for each in session.get_outputs()), results, strict=True))


@pytest.mark.parametrize(
    ("columns", "inputs"),
    [
        (["label", "features"], ["label_input", "features_input"]),
        (["label", "label_input"], ["label_input_input", "label_input"]),
        (["prediction_kind", "input"], ["prediction_kind", "input"]),
        (["dbn/constant0", "dbn/input0", "dbn/Concat0"],) * 2,
    ],
)
def test_a_classifier(tmp_path, rng, columns, inputs):
    table, path = table_of(columns, rng), tmp_path / "m.onnx"
    model = exported(table, path, np.arange(ROWS) % 2)
    outputs = run(path, table, ["kind", *inputs])
    np.testing.assert_allclose(outputs["probabilities"], model.predict_proba(table), atol=1e-5)


def test_a_column_named_like_an_autoencoders_output(tmp_path, rng):
    table, path = table_of(["prediction_kind"], rng), tmp_path / "m.onnx"
    model = exported(table, path, task="autoencode")
    outputs = run(path, table, ["kind", "prediction_kind_input"])
    assert outputs["prediction_kind"].ravel().tolist() == model.predict(table)["kind"].tolist()
    np.testing.assert_allclose(outputs["features"], model.transform(table), atol=1e-5)
