"""Results spell their numbers as Python does."""

import numpy as np

from dbncli.results.files import write_results
from dbncli.results.result import Result


def test_doubles_are_written_in_their_shortest_exact_form(rng, tmp_path):
    edges = [0, -0.0, 1e-4, 9.9e-5, 1e5, 1e15, 1e16, np.inf, np.nan, -2.2250738585072014e-308]
    values = np.r_[edges, rng.normal(size=500) * 10.0 ** rng.integers(-20, 20, 500)]
    write_results([Result({"x": values}, values[:, None], ["y"])], str(tmp_path / "a.csv"), 2)
    texts = ["" if x != x else repr(x).removesuffix(".0") for x in values.tolist()]
    assert (tmp_path / "a.csv").read_text().split() == ["x,y", *(f"{x},{x}" for x in texts)]
