"""Cross-validation, several files, and recordings."""

import json
import subprocess
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import scipy.io
import scipy.io.wavfile
import scipy.signal

from dbncli.data.reading.windows import log_spectra, taper
from helpers import houses, read_csv, write_csv

QUICK = "--epochs 10 --finetune-epochs 40"


def test_labels_that_are_random_per_group_give_chance(dbn, rng):
    people, visits = 60, 6
    person = np.repeat(np.arange(people), visits)
    values = rng.normal(size=(people, 20))[person] + rng.normal(0, 0.05, (people * visits, 20))
    names = [f"P{each}_{row % visits}" for row, each in enumerate(person)]
    ill = rng.permutation(np.arange(people) % 2)[person]
    write_csv("v.csv", {"name": names, "ill": ill} | {f"x{i}": x for i, x in enumerate(values.T)})
    line = f"crossvalidate v.csv --target ill --layers auto,48 {QUICK}"
    leaky, honest = dbn.json(line), dbn.json(f"{line} --group 'name=(.*)_'")
    assert leaky["results"][0]["mean"] > 0.9
    # Each person is one toss of a coin.
    assert abs(honest["results"][0]["mean"] - 0.5) < 4 * 0.5 / people**0.5
    assert honest["baseline"]["mean"] == 0.5
    dbn.refuses(f"{line} --group 'name=x'", "finds nothing in 'P0_0'")
    dbn.refuses(f"{line} --group 'name=P' ", "only 1 groups")


def test_row_numbers_do_not_leak_into_folds(dbn, rng):
    columns = {"row": np.arange(200), "x": rng.normal(size=200), "z": rng.normal(size=200)}
    write_csv("s.csv", columns | {"y": np.arange(200) // 100})
    report = dbn.json(f"crossvalidate s.csv --target y --layers auto,8 {QUICK}")
    assert abs(report["results"][0]["mean"] - 0.5) < 4 * 0.5 / 200**0.5


def test_the_best_is_refitted_and_threads_change_nothing(dbn):
    write_csv("h.csv", houses(200))
    data = "h.csv --target price --ignore rent,grade"
    line = f"crossvalidate {data} --layers auto,1 --layers auto,24 --folds 3 {QUICK}"
    report = dbn.json(f"{line} --threads 2 -o best.npz")
    assert report == dbn.json(f"{line} --threads 1")
    for result in report["results"]:
        assert result["mean"] == pytest.approx(np.mean(result["folds"]))
        assert len(result["folds"]) == len(result["from_scratch"]["folds"]) == 3
    assert (report["metric"], report["best"]) == ("r2", "auto,24")
    assert report["baseline"]["mean"] < 0 < report["results"][1]["mean"]
    dbn(f"pretrain {data} --layers auto,24 --epochs 10 -o a.npz")
    dbn("finetune a.npz h.csv --epochs 40 -o b.npz")
    assert Path("best.npz").read_bytes() == Path("b.npz").read_bytes()
    text = dbn(line).stdout.decode()
    assert all(
        word in text for word in ("from scratch", "baseline", "the noise", "best is auto,24")
    )


def test_inspect_takes_a_sweep(dbn):
    dbn("finetune model.npz train.npz --epochs 301 --batch-size 600 --validation last:0.1 -o t.npz")
    done = dbn("inspect --json model.npz train.npz 't*d.npz' t.npz", status=2)
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert [line["model"] for line in lines] == ["model.npz", "tuned.npz", "t.npz"]
    assert "train.npz" in done.stderr
    last = lines[-1]
    assert (last["settings"]["epochs"], last["validation"]["rows"]) == (301, 60)
    assert last["validation"]["epoch"] == last["finetuning"]["best_epoch"]


def test_several_files_are_one(dbn):
    columns = houses(200)
    write_csv("all.csv", columns)
    write_csv("part1.csv", {name: cells[:80] for name, cells in columns.items()})
    write_csv("part2.csv", {name: cells[80:] for name, cells in reversed(columns.items())})
    line = "--target grade --layers auto,4 --epochs 2"
    dbn(f"pretrain all.csv {line} -o one.npz")
    dbn(f"pretrain 'part?.csv' {line} -o two.npz")
    assert Path("one.npz").read_bytes() == Path("two.npz").read_bytes()
    assert dbn.json("evaluate one.npz part1.csv part2.csv")["seen_in_training"]
    _, rows = read_csv(dbn("score one.npz 'part?.csv' --keep file,id").stdout)
    assert [row[:2] for row in rows[79:81]] == [
        ["part1.csv", "H0-00079"],
        ["part2.csv", "H0-00080"],
    ]
    dbn.refuses(f"pretrain part1.csv train.npz {line} -o x.npz", "part1.csv is a table", "array")
    dbn.refuses("score one.npz 'none*.csv'", "No file matches")
    dbn.refuses("score one.npz 'part?.csv' -o part2.csv", "also used")


def tone(rng, cycles, samples=6000):
    phases = 2 * np.pi * cycles * np.arange(samples)[:, None] + [0, 1]
    return np.sin(phases) / 4 + rng.normal(0, 0.1, (samples, 2))


@pytest.fixture(scope="module")
def machines(runner_in_new_folder):
    run, rng = runner_in_new_folder(), np.random.default_rng(0)
    for number, (name, cycles) in enumerate({"good": 0.05, "worn": 0.2}.items()):
        left, right = tone(rng, cycles).T
        scipy.io.savemat(
            run.folder / f"{name}.mat", {f"X{number}_A_t": left, f"X{number}_B_t": right}
        )
    data = "'*.mat:*_t' --label-by-file --window 60:30 --spectrum"
    run(f"pretrain {data} --layers auto,16 --epochs 10 -o m.npz")
    run("finetune m.npz '*.mat:*_t' --epochs 20 -o t.npz")
    return run, data


def test_a_recording_is_classified_window_by_window(machines, rng):
    run, data = machines
    assert run.json(f"crossvalidate {data} --layers auto,16 {QUICK}")["results"][0]["mean"] > 0.99
    sound = np.vstack([tone(rng, 0.05, 300), tone(rng, 0.2, 310)])
    scipy.io.wavfile.write(
        run.folder / "new.wav", 8000, samples := (sound * 2**15).astype(np.int16)
    )
    header, rows = read_csv(run("predict t.npz new.wav --proba").stdout)
    assert header == ["file", "start", "prediction", "p_good", "p_worn"]
    assert [row[:2] for row in rows] == [["new.wav", str(start)] for start in range(0, 551, 30)]
    assert [row[2] for row in rows[:9] + rows[10:]] == ["good"] * 9 + ["worn"] * 9

    assert "window of 60 raw samples" in run("export t.npz -o t.onnx").stderr
    windows = np.float32(
        [samples[start : start + 60].ravel() / 2**15 for start in range(0, 551, 30)]
    )
    session = onnxruntime.InferenceSession(run.folder / "t.onnx")
    exported = session.run(["probabilities"], {"input": windows})[0]
    np.testing.assert_allclose(exported, np.float32([row[3:] for row in rows]), atol=1e-4)


def test_windows_span_the_blocks_of_a_live_pipe(machines, rng):
    run, _ = machines
    lines = [f"{left:.4f},{right:.4f}\n".encode() for left, right in tone(rng, 0.2, 150)]
    expected = run("score m.npz -", stdin=b"".join(lines)).stdout
    with run.start("score m.npz -", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as live:
        answers = b""
        for begin, end, count in [(0, 70, 2), (70, 95, 1), (95, 150, 2)]:
            live.stdin.writelines(lines[begin:end])
            live.stdin.flush()
            answers += b"".join(live.stdout.readline() for _ in range(count))
        live.communicate()
    tables = (np.float64([row[1:] for row in read_csv(each)[1]]) for each in (answers, expected))
    np.testing.assert_allclose(*tables, rtol=1e-5)


def test_recordings_that_cannot_be_used_are_explained(machines, rng):
    run, _ = machines
    np.savetxt(run.folder / "long.csv", rng.normal(size=2000))
    run.refuses("pretrain long.csv --layers auto,4 -o x.npz", "--window")
    run.refuses(
        "pretrain good.mat:*A_t --layers auto,4 --window 9000 -o x.npz", "good.mat", "9,000"
    )
    run.refuses("predict t.npz long.csv", "takes 2")
    run.refuses("finetune m.npz '*.mat:*_t' --window 64 -o x.npz", "fixed")


def test_spectra_are_scipys(rng):
    windows = rng.normal(size=(3, 50, 2))
    _, power = scipy.signal.periodogram(
        windows, window=taper(50), detrend=False, return_onesided=False, scaling="spectrum", axis=1
    )
    np.testing.assert_allclose(log_spectra(windows), np.log(power[:, :26] * 25**2) / 2, atol=1e-4)


def test_a_table_with_a_clock_states_and_subjects(dbn, rng):
    """One subject after another, each in one state; only the tone tells the states apart."""
    lengths, states = [700, 650, 710, 690, 705, 700], "aabbcc"
    x = [
        tone(rng, {"a": 0.1, "b": 0.2, "c": 0.3}[s], n)[:, 0]
        for s, n in zip(states, lengths, strict=True)
    ]
    columns = {"time": np.arange(sum(lengths)) / 100, "x": np.concatenate(x)}
    columns |= {"state": np.repeat([*states], lengths), "subject": np.repeat([*"uvwxyz"], lengths)}
    write_csv("r.csv", columns)
    line = f"crossvalidate r.csv --target state --window 32 --spectrum --layers auto,16 {QUICK}"
    assert dbn.json(f"{line} --ignore subject --folds 3")["results"][0]["mean"] > 0.9
    assert "1 channel (x)" in dbn(f"{line} --group subject --folds 2 -o r.npz").stderr
    report = dbn.json("evaluate r.npz r.csv")
    assert report["seen_in_training"] and report["rows"] == sum(n // 32 for n in lengths)
    assert "cannot learn" in dbn(f"{line} --ignore subject --ordered --folds 3").stderr
