"""Several ranks on this machine, under the `mpich` wheel's launcher."""

import json
import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

from helpers import patterns, wait_for_epochs

TWO = "mpiexec -n 2"
LONG = "pretrain train.npz --layers auto,64,32 --epochs 60 --batch-size 8 --mpi --threads 1"


def ranks_of(process):
    """The launcher's grandchildren."""
    parents = [process.pid]
    for _ in range(2):
        files = (Path(f"/proc/{pid}/task/{pid}/children") for pid in parents)
        parents = [int(word) for file in files for word in file.read_text().split()]
    return parents


@pytest.mark.parametrize("convolved", [False, True])
def test_full_batch_finetuning_is_that_of_one_process(dbn, convolved):
    """Nothing is random, so only rounding differs; Adam's steps are of the size of the rate."""
    if convolved:
        dbn(
            "pretrain train.npz --layers auto,conv4x3,pool2,8 --epochs 5 --mpi -o model.npz",
            before=TWO,
        )
    line = "finetune model.npz train.npz --batch-size 600 --epochs 5 --validation 0 --dropout 0"
    line += " --input-dropout 0"
    in_int16 = {"DBN_ISA": "portable"}
    dbn(f"{line} --learning-rate 0.01 -o one.npz", env=in_int16)
    dbn(f"{line} --learning-rate 0.01 --mpi -o three.npz", before="mpiexec -n 3", env=in_int16)
    one, three, start = np.load("one.npz"), np.load("three.npz"), np.load("model.npz")
    moved = np.abs(one["network0.weight"] - start["layer0.weight"]).mean()
    for name in (name for name in one if name.startswith("network")):
        assert np.abs(one[name] - three[name]).mean() < moved / 100


@pytest.mark.parametrize("validation", ["", "--validation 0"])
def test_so_is_that_of_an_ensemble_on_ramps(dbn, rng, validation):
    """With folds, each rank divides by its own number of a member's rows, which differ by a few
    hundredths. So the weights agree less closely. Where a gradient is a near tie, rounding decides
    the sign of a whole step, so it is the median that must agree."""
    x = rng.normal(size=(600, 5))
    np.savez("table.npz", X=x, y=x[:, 0] + np.abs(x[:, 1]))
    dbn("pretrain table.npz --layers auto,12,6 --epochs 5 --mpi -o stack.npz", before=TWO)
    line = f"finetune stack.npz table.npz --members 3 --batch-size 600 --dropout 0 {validation}"
    line += " --input-dropout 0 --learning-rate 0.01 --epochs"
    in_int16 = {"DBN_ISA": "portable"}
    dbn(f"{line} 0 -o start.npz")
    dbn(f"{line} 5 -o one.npz", env=in_int16)
    dbn(f"{line} 5 --mpi -o two.npz", before=TWO, env=in_int16)
    start, one, two = (np.load(f"{name}.npz") for name in ("start", "one", "two"))
    ending, count = ("weight", 9) if validation else ("network0.weight", 3)
    names = [name for name in one if "network" in name and name.endswith(ending)]
    assert len(names) == count
    for name in names:
        moved = np.abs(one[name] - start[name]).mean()
        assert np.median(np.abs(one[name] - two[name])) < moved / (200 if validation else 20)
    alone, shared = (json.loads(str(e["meta"]))["network"]["record"]["history"] for e in (one, two))
    assert shared[0] == pytest.approx(alone[0], rel=1e-3)


@pytest.mark.parametrize("count", [1, 301])
def test_ranks_share_the_unlabelled_rows_however_few(dbn, count):
    images, labels = patterns(600)
    np.savez("few.npz", X=images[:40], y=labels[:40])
    np.savez("new.npz", X=images[400:], y=labels[400:])
    np.save("more.npy", images[40 : 40 + count])
    dbn("pretrain few.npz --layers auto,16 --epochs 100 -o stack.npz")
    line = "finetune stack.npz few.npz --unlabelled more.npy --epochs 100 --mpi -o tuned.npz"
    assert f"{count} without labels" in dbn(line, before=TWO).stderr
    assert json.loads(dbn("evaluate tuned.npz new.npz --json").stdout)["accuracy"] > 0.9


def test_the_likelihood_is_that_of_one_process(dbn):
    """Rows alternate between two patterns, so each rank sees one: alone, it would learn half."""
    images, labels = patterns(1000, classes=2)
    np.save(
        "pairs.npy", np.stack([images[labels == c][:400] > 0 for c in (0, 1)], 1).reshape(800, -1)
    )
    line = "pretrain pairs.npy --layers auto,6 --validation 0 --method cd --epochs 60"
    dbn(f"{line} -o one.npz")
    dbn(f"{line} --epochs 0 -o none.npz")
    assert dbn(f"{line} --mpi -o two.npz", before=TWO).stderr.count("Wrote") == 1
    none, one, two = (
        dbn.json(f"evaluate {name}.npz pairs.npy --likelihood")["log_likelihood"]
        for name in ("none", "one", "two")
    )
    assert abs(two - one) < (one - none) / 10


def test_a_signal_or_death_ends_all_ranks_and_the_job_resumes(dbn):
    dbn(f"{LONG} -o unbroken.npz", before=TWO)
    for epochs, number in [(5, signal.SIGTERM), (65, signal.SIGKILL)]:
        job = dbn.start(f"{LONG} -o out.npz --log log", before=TWO, stdout=subprocess.DEVNULL)
        wait_for_epochs(job, "log", epochs)
        os.kill(ranks_of(job)[-1], number)
        job.communicate(timeout=60)
        assert job.returncode == 143 if number == signal.SIGTERM else job.returncode
        if number == signal.SIGTERM:
            Path("alone.npz.ckpt").write_bytes(Path("out.npz.ckpt").read_bytes())
    assert "Resuming" in dbn(f"{LONG} -o out.npz", before=TWO).stderr
    assert Path("out.npz").read_bytes() == Path("unbroken.npz").read_bytes()
    assert "may differ" in dbn(f"{LONG} -o alone.npz").stderr
    assert dbn(f"{LONG} -o out.npz", before=TWO).stderr.count("up to date") == 1


@pytest.mark.parametrize(
    ("other", "cause"), [("absent.npz", "absent.npz"), ("test.npz", "same data")]
)
def test_an_error_on_one_rank_ends_the_others(dbn, other, cause):
    line = f"{LONG} -o out.npz : -n 1 dbn {LONG.replace('train.npz', other)} -o out.npz"
    assert cause in dbn(line, 2, before="mpiexec -n 1").stderr
    assert "out.npz" not in dbn.names()


def test_a_launcher_of_another_mpi_is_refused(dbn):
    assert "alone" in dbn(f"{LONG} -o out.npz", 2, env={"OMPI_COMM_WORLD_SIZE": "2"}).stderr
