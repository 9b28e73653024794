"""Rows that do not fit in memory, and rows that arrive one by one."""

import re
import subprocess
import time
from pathlib import Path

import numpy as np
import pyarrow.csv
import pyarrow.parquet
import pytest

from dbncli.system.inputs import CHUNK_BYTES
from helpers import houses, read_csv, write_csv


@pytest.fixture(scope="module")
def grader(runner_in_new_folder):
    run = runner_in_new_folder()
    write_csv(run.folder / "houses.csv", houses(300))
    run(
        "pretrain houses.csv --target grade --ignore price,rent --layers auto,9 --epochs 5 -o m.npz"
    )
    run("finetune m.npz houses.csv --epochs 5 -o grader.npz")
    return run


@pytest.mark.parametrize("name", ["train.npz", "x.npy", "h.csv", "h.parquet", "x.svm", "- <h.csv"])
def test_memory_never_changes_the_model(dbn, rng, name):
    np.save("x.npy", rng.normal(size=(300, 7)))
    write_csv("h.csv", houses(300))
    pyarrow.parquet.write_table(pyarrow.csv.read_csv("h.csv"), "h.parquet")
    Path("x.svm").write_text("".join(f"1 {i % 7 + 1}:2 {i % 11 + 8}:3\n" for i in range(300)))
    line = f"pretrain {name} --layers auto,8,4 --epochs 2 -o -"
    assert dbn(f"{line} --memory 0").stdout == dbn(line).stdout


def test_each_row_is_answered_before_the_next_is_sent(grader):
    header, *lines = (grader.folder / "houses.csv").read_bytes().splitlines(keepends=True)
    command = "predict grader.npz {} --keep id --on-error blank"
    expected = grader(command.format("houses.csv")).stdout.splitlines(keepends=True)
    with grader.start(command.format("-"), stdin=subprocess.PIPE, stdout=subprocess.PIPE) as live:

        def answer(line):
            live.stdin.write(line)
            live.stdin.flush()
            return live.stdout.readline()

        assert [answer(header + lines[0]), live.stdout.readline()] == expected[:2]
        word = lines[1].replace(b",", b",x", 1)
        for number, bad in enumerate([b"1,2\n", word, b'"open\n', b"\x81\0\n"], 1):
            assert answer(bad) == b",\n"
            assert f"line {2 * number + 1}".encode() in live.stderr.readline()
            assert answer(lines[number]) == expected[number + 1]
        assert live.communicate()[0] == b""
    assert live.returncode == 0


def test_a_bad_line_stops_unless_it_is_to_be_left_blank(grader):
    lines = (grader.folder / "houses.csv").read_text().splitlines(keepends=True)
    clean = read_csv(grader("score m.npz houses.csv").stdout)[1]
    for row in (0, 100, 299):
        lines[row + 1], clean[row] = lines[row + 1].replace(",", ",inf" if row else ",,", 1), [""]
    content = "".join(lines).encode()
    assert "line 2 " in grader("score m.npz -", 2, content).stderr
    answers = read_csv(grader("score m.npz - --on-error blank", 0, content).stdout)[1]
    as_numbers = [[float(cell or "nan") for (cell,) in each] for each in (answers, clean)]
    np.testing.assert_allclose(*as_numbers, atol=1e-4)


def test_head_ends_an_endless_pipe_quietly(grader):
    endless = 'yes "$(sed -n 2p houses.csv)" |'
    done = grader("transform m.npz - -q | head -n 3", 141, before=endless)
    assert (done.stdout.count(b"\n"), done.stderr) == (3, "")


def test_what_cannot_fit_is_refused_with_the_amount(dbn):
    dbn.refuses("pretrain train.npz --layers auto,1000000,1000000 -o x.npz", "GB of memory")
    Path("long.csv").write_bytes(b"1," * (13 << 20))
    dbn.refuses("predict tuned.npz long.csv", "16 MB")


def test_a_stray_decimal_comma_does_not_change_later_rows(dbn, rng):
    write_csv("n.csv", {name: rng.normal(10, 1, 200) for name in "ab"})
    dbn("pretrain n.csv --layers auto,3 --epochs 1 -o n.npz")
    rows = ["a,b\n10,10\n", '10,"10,5"\n', "10.125,10.5\n"]
    with dbn.start("score n.npz -", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as live:
        for row, lines in zip(rows, (2, 1, 1), strict=True):
            live.stdin.write(row.encode())
            live.stdin.flush()
            last = [live.stdout.readline() for _ in range(lines)][-1]
        live.communicate()
    assert dbn("score n.npz -", stdin=(rows[0][:4] + rows[2]).encode()).stdout.endswith(last)


@pytest.mark.parametrize(("visible", "ceiling"), [("bins", -1e35), ("gaussian", -1e70)])
def test_a_number_beyond_float32_gets_a_score(dbn, rng, visible, ceiling):
    """The log density falls with its distance under bins, and with the square under a Gaussian."""
    write_csv("n.csv", {name: rng.normal(10, 1, 200) for name in "ab"})
    dbn(f"pretrain n.csv --layers auto,3 --epochs 1 --visible {visible} -o n.npz")
    score = float(dbn("score n.npz -", stdin=b"a,b\n1e200,10\n").stdout.split()[1])
    assert -np.inf < score < ceiling


def test_memory_does_not_grow_with_the_rows(grader):
    header, body = (grader.folder / "houses.csv").read_text().split("\n", 1)

    def peak_kilobytes(blocks):
        copies = blocks * CHUNK_BYTES // len(body)
        (grader.folder / "many.csv").write_text(header + "\n" + body * copies)
        process = grader.start("predict grader.npz many.csv -q -o many.npy")
        peak = 0
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak = max([peak, *map(int, re.findall(r"VmHWM:\s*(\d+)", status))])
            time.sleep(0.02)
        assert len(np.load(grader.folder / "many.npy")) == 300 * copies
        return peak

    # Keeping the cells of the further blocks would take over twice their text.
    assert peak_kilobytes(9) - peak_kilobytes(3) < 6 * CHUNK_BYTES / 1024


def test_parquet_columns_keep_their_types(grader):
    table = pyarrow.csv.read_csv(grader.folder / "houses.csv")
    table = table.append_column("key", [[None] + [2**60 + 1] * 299])
    pyarrow.parquet.write_table(table, grader.folder / "h.parquet")
    grader("impute m.npz h.parquet -o same.parquet")
    grader("impute m.npz houses.csv -o typed.parquet")
    same, typed = (
        pyarrow.parquet.read_table(grader.folder / f"{n}.parquet") for n in ("same", "typed")
    )
    assert same.select(["id", "sold", "key", "price"]) == table.select(
        ["id", "sold", "key", "price"]
    )
    assert same["age"] == typed["age"] and same["age"].null_count == 0 < table["age"].null_count
    assert typed["price"].to_pylist() == table["price"].to_pylist()


def test_row_results_never_replace_a_model(dbn):
    dbn.refuses("transform tuned.npz test.npz -o model.npz", "is a model")
    dbn.refuses("predict tuned.npz test.npz >&-", "closed")
