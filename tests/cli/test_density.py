"""sample, score, impute and --likelihood, on the data's own columns."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from helpers import houses, read_csv, write_csv

TRAIN, NEW = houses(1500), houses(200, seed=1)


@pytest.fixture(scope="module")
def models(runner_in_new_folder):
    run = runner_in_new_folder()
    write_csv(run.folder / "houses.csv", TRAIN)
    run("pretrain houses.csv --layers auto,20 -o lone.npz")
    run("pretrain houses.csv --layers auto,20,10 -o stack.npz")
    return run.folder


@pytest.fixture
def dbn(dbn, models):
    for path in models.iterdir():
        os.link(path, path.name)
    return dbn


def columns_of(content):
    header, lines = read_csv(content)
    return dict(zip(header, map(np.array, zip(*lines, strict=True)), strict=True))


@pytest.mark.parametrize("model", ["lone.npz", "stack.npz"])
def test_samples_are_in_the_datas_columns_and_units(dbn, model):
    line = f"sample {model} -n 1000 --gibbs-steps 300"
    content = dbn(f"{line} --threads 2").stdout
    table = columns_of(content)
    assert list(table) == [name for name in TRAIN if name not in ("id", "sold")]
    assert set(table["district"]) == {"North", "'=Centre", "Sud-Ouest"}
    assert set(table["country"]) == {"FR"} and set(table["floors"]) == {"1", "2"}
    assert "" in table["age"] and all(cell.isdecimal() for cell in table["age"] if cell)
    area, price = table["area"].astype(float), table["price"].astype(float)
    assert abs(area.mean() - TRAIN["area"].mean()) < TRAIN["area"].std() / 2
    assert np.corrcoef(area, price)[0, 1] > np.corrcoef(TRAIN["area"], TRAIN["price"])[0, 1] / 2
    assert dbn(f"{line} --threads 1").stdout == content != dbn(f"{line} --seed 1").stdout
    assert len(columns_of(dbn(f"score {model} -", stdin=content).stdout)["score"]) == 1000


def test_pictures_sequences_and_documents(dbn, rng):
    dbn("sample model.npz -n 9 --mean --gibbs-steps 20 -o a.png")
    dbn("sample model.npz -n 9 --mean --gibbs-steps 20 -o a.npy")
    grid = np.array(Image.open("a.png"))[::8, ::8]
    np.testing.assert_allclose(grid[1:13, 14:26].ravel(), np.load("a.npy")[1], atol=0.51)
    dbn.refuses("sample lone.npz -o a.png", "images")
    dbn.refuses("sample lone.npz -o a.fasta", "sequences")

    Path("a.fa").write_text("".join(f">s\n{text}\n" for text in ["AC-D", "WY-K"] * 50))
    dbn("pretrain a.fa --layers auto,4 --epochs 300 --learning-rate 0.1 --weight-decay 0 -o s.npz")
    drawn = dbn("sample s.npz -n 50").stdout.split()
    assert drawn[0] == b">sample1" and sum(s in (b"AC-D", b"WY-K") for s in drawn) > 40

    Path("a.svm").write_text("1 1:1 2:5\n2 5:1 6:4\n" * 50)
    dbn("pretrain a.svm --layers auto,4 --epochs 20 -o w.npz && dbn sample w.npz -n 5 -o w.npy")
    assert np.rint(np.log1p(np.load("w.npy"))).sum(axis=1).tolist() == [3] * 5
    dbn.refuses("evaluate w.npz a.svm --likelihood", "word counts")


@pytest.mark.parametrize("model", ["lone.npz", "stack.npz"])
def test_whatever_the_encoding_tames_lowers_the_score(dbn, model):
    row = {name: cells[1] for name, cells in NEW.items()}
    changes = [{}, {"district": "Mars"}, {"country": "DE"}, {"floors": 3}, {"garden": "maybe"}]
    changes += [{"area": value} for value in (1e3, 1e4, 1e9, 1e30)]
    write_csv("odd.csv", {name: [(row | change)[name] for change in changes] for name in row})
    table = columns_of(dbn(f"score {model} odd.csv --keep id").stdout)
    values = table["score"].astype(float)
    assert list(table) == ["id", "score"] and np.all(values[1:] < values[0] - 5)
    assert np.all(np.diff(values[5:]) < 0) and np.isfinite(values).all()
    write_csv("scaled.csv", NEW | {name: NEW[name] * 1000 for name in ("area", "price", "rent")})
    dbn(f"score {model} scaled.csv")


def test_impute_fills_only_the_empty_cells_and_beats_means_and_modes(dbn, rng):
    blanks = {name: rng.random(200) < 0.2 for name in ("area", "grade", "country", "id")}
    holed = NEW | {
        name: np.where(mask, "", np.array(NEW[name], str)) for name, mask in blanks.items()
    }
    write_csv("holed.csv", holed)
    before = columns_of(Path("holed.csv").read_bytes().replace(b"=C", b"'=C"))
    after = columns_of(dbn("impute lone.npz holed.csv").stdout)
    assert list(after) == list(before) and after["id"].tolist() == before["id"].tolist()
    for name in before.keys() - {"id"}:
        empty = np.isin(before[name], ("", "NA"))
        assert np.all((after[name] == before[name]) != empty)
    assert set(after["country"]) == {"FR"}
    errors = (after["area"].astype(float) - NEW["area"])[blanks["area"]]
    assert errors.std() < NEW["area"].std() / 2
    assert np.mean((after["grade"] == NEW["grade"])[blanks["grade"]]) > 0.8
    draws = [dbn(f"impute lone.npz holed.csv --draw --seed {seed}").stdout for seed in (0, 1)]
    assert draws[0] != draws[1]


def test_impute_on_an_array(dbn, rng):
    whole = np.load("test.npz")["X"].reshape(200, -1)
    blank = rng.random(whole.shape) < 0.2
    np.save("holed.npy", np.where(blank, np.nan, whole))
    dbn("impute model.npz holed.npy -o filled.npy")
    errors = np.load("filled.npy") - whole
    assert not errors[~blank].any()
    assert np.mean(errors[blank] ** 2) < np.mean((whole - whole.mean(axis=0))[blank] ** 2)


def test_the_likelihood_is_reported_and_named(dbn):
    report = dbn.json("evaluate lone.npz houses.csv --likelihood")
    assert report["likelihood_method"] == "exact" and report["likelihood_reliable"]
    assert report["likelihood_rows"] == np.sum(TRAIN["age"] != "NA")
    text = dbn("evaluate model.npz test.npz --likelihood").stdout.decode()
    assert "variational lower bound" in text and "binarised by sampling" in text
    bits = np.load("test.npz")["X"] > 127
    np.save("bits.npy", bits)
    np.save("bytes.npy", bits * 255)
    dbn("pretrain train.npz --layers auto,8 --epochs 2 -o m.npz")
    assert dbn.json("evaluate m.npz bits.npy --likelihood") == dbn.json(
        "evaluate m.npz bytes.npy --likelihood"
    )


def test_ais_steps_sets_the_length_of_annealing(dbn):
    dbn("pretrain train.npz --layers auto,40 --epochs 2 -o m.npz")
    report = dbn.json("evaluate m.npz test.npz --likelihood --ais-steps 50")
    least, most = report["log_likelihood_interval"]
    assert report["temperatures"] == 50
    assert all(least <= report[key] <= most for key in ("log_likelihood", "reverse_log_likelihood"))
    assert b"it lies from" in dbn("evaluate m.npz test.npz --likelihood --ais-steps 50").stdout
    dbn.refuses("evaluate m.npz test.npz --ais-steps 50", "--likelihood")


def test_the_log_shows_how_chains_mix(dbn):
    dbn("pretrain train.npz --layers auto,9,5 --method pt,pcd --epochs 2 --log a.log -o m.npz")
    first, *_, last = map(json.loads, Path("a.log").read_text().splitlines())
    assert 0 < first["least_swap_rate"] <= first["swap_rate"] <= 1
    assert np.isfinite(last["chain_gap"]) and "swap_rate" not in last
    assert b"swap rate" in dbn("inspect m.npz").stdout
    assert dbn.json("inspect model.npz")["pretraining"]["settings"]["method"] == ["cd", "pcd"]
    dbn.refuses("pretrain train.npz --layers auto,9 --method cd --chains 5", "--chains")
    dbn.refuses("pretrain train.npz --layers auto,9 --temperatures 5", "--temperatures")


def test_weights_from_a_column_or_a_file(dbn):
    weights = np.where(TRAIN["garden"] == "yes", 9, 1)
    write_csv("weighted.csv", TRAIN | {"w": weights})
    np.save("w.npy", weights)
    line = "--layers auto,4 --epochs 20 -o - | dbn sample - -n 500 --gibbs-steps 100"
    by_column = dbn(f"pretrain weighted.csv --weights w {line}").stdout
    assert by_column == dbn(f"pretrain houses.csv --weights w.npy {line}").stdout
    assert np.mean(columns_of(by_column)["garden"] == "yes") == pytest.approx(0.9, abs=0.1)
    np.save("w.npy", weights - 2)
    dbn.refuses("pretrain houses.csv --weights w.npy --layers auto,4", "0 or more")
