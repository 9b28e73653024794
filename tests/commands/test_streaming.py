"""Rows that do not fit in memory, and rows that arrive one by one."""

import subprocess
from pathlib import Path

import numpy as np
import pyarrow.csv
import pyarrow.parquet
import pytest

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
