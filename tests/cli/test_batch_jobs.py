"""The real command under a scheduler: signals, kills, full disks, rivals and requeues."""

import json
import os
import signal
from pathlib import Path

import numpy as np
import pytest

from helpers import wait_for_epochs

EPOCHS = 200
JOBS = {
    "pretrain": f"pretrain train.npz --layers auto,64,32 --epochs {EPOCHS // 2} --batch-size 4",
    "finetune": f"finetune model.npz train.npz --epochs {EPOCHS} --batch-size 4 --validation 0.2",
}


def interrupt(dbn, line, number, epochs=2):
    process = dbn.start(f"{line} -o out.npz --log log")
    wait_for_epochs(process, "log", epochs)
    process.send_signal(number)
    message = process.communicate()[1].decode()
    return process.returncode, message


@pytest.mark.parametrize("line", JOBS.values(), ids=JOBS)
def test_signals_and_kills_at_random_points_change_nothing(dbn, rng, line):
    dbn(f"{line} -o unbroken.npz")
    Path("out.npz").write_bytes(old := Path("model.npz").read_bytes())
    before = dbn.names()
    numbers = [signal.SIGTERM, signal.SIGKILL, signal.SIGINT, signal.SIGKILL, signal.SIGUSR1]
    epochs = 2 + 24 * np.arange(5) + rng.integers(12, size=5)
    for attempt, (number, epoch) in enumerate(zip(numbers, epochs, strict=True)):
        killed = number == signal.SIGKILL  # most likely while it writes a checkpoint
        more = f"--threads {1 + attempt % 2}" + " --checkpoint-every 0" * killed
        logged = Path("log").read_bytes().count(b"\n") if attempt else 0
        status, message = interrupt(dbn, f"{line} {more}", number, max(epoch, logged + 1))
        assert status == (-number if killed else 128 + number)
        assert ("Resuming" in message) == (attempt > 0)
        assert Path("out.npz").read_bytes() == old
        assert dbn.names() - before <= {
            "log",
            "out.npz.ckpt",
            ".out.npz.part",
            ".out.npz.ckpt.part",
        }
    assert "Resuming" in dbn(f"{line} -o out.npz --log log").stderr
    assert Path("out.npz").read_bytes() == Path("unbroken.npz").read_bytes()
    assert dbn.names() - before == {"log"}
    logged = [json.loads(text) for text in Path("log").read_text().splitlines()]
    assert len({(each.get("layer"), each["epoch"]) for each in logged}) == len(logged) == EPOCHS
    assert "up to date" in dbn(f"{line} -o out.npz").stderr


def test_a_checkpoint_of_another_run_is_refused_by_name(dbn):
    line = JOBS["pretrain"]
    interrupt(dbn, line, signal.SIGTERM)
    dbn.refuses(f"{line} --seed 3 -o out.npz --log log", "--seed 0 (now 3)", "--restart")
    dbn.refuses(f"{line.replace('train.npz', 'test.npz')} -o out.npz", "other data")
    assert "Resuming" not in dbn(f"{line} --epochs 1 --restart -o out.npz").stderr
    assert "out.npz.ckpt" not in dbn.names()


def test_a_second_job_is_refused_and_the_first_goes_on(dbn):
    first = dbn.start(f"{JOBS['pretrain']} -o out.npz --log log")
    wait_for_epochs(first, "log", 1)
    first.send_signal(signal.SIGSTOP)
    try:
        dbn.refuses(f"{JOBS['pretrain']} -o out.npz --log log --restart", "Another job")
    finally:
        first.send_signal(signal.SIGCONT)
    first.communicate()
    assert first.returncode == 0


def test_writes_that_fail_harm_nothing(dbn):
    line = JOBS["pretrain"]
    interrupt(dbn, line, signal.SIGTERM, epochs=EPOCHS // 2 + 5)
    Path("out.npz").write_bytes(Path("model.npz").read_bytes())
    before = {name: Path(name).read_bytes() for name in dbn.names()}
    full = "ulimit -f 8;"
    message = dbn(f"{line} -o out.npz --checkpoint-every 0 --log /dev/full", 1, before=full).stderr
    assert "Training goes on" in message
    assert "Error: Cannot write out.npz:" in message
    assert {name: Path(name).read_bytes() for name in dbn.names()} == before


def test_nobody_need_listen(dbn):
    reader, writer = os.pipe()
    os.close(reader)
    line = "pretrain train.npz --layers 144,40,24"
    assert dbn.start(f"{line} -o a.npz", stderr=writer).wait() == 0
    os.close(writer)
    dbn(f"{line} -o b.npz <&- >&- 2>&-")
    assert (
        Path("a.npz").read_bytes() == Path("b.npz").read_bytes() == Path("model.npz").read_bytes()
    )


def test_standard_output_has_no_checkpoint(dbn):
    before = dbn.names()
    process = dbn.start(f"{JOBS['pretrain']} -o - --log log --checkpoint-every 0 >/dev/null")
    wait_for_epochs(process, "log", 2)
    process.terminate()
    process.communicate()
    assert process.returncode == 143
    assert dbn.names() - before == {"log"}


def test_from_adds_layers_or_trains_further(dbn):
    message = dbn(
        "pretrain train.npz --from tuned.npz --layers auto,40,24,8 --epochs 2 -o deep.npz"
    )
    assert "dropped" in message.stderr
    old, deep = np.load("model.npz"), np.load("deep.npz")
    assert deep["layer2.weight"].shape == (24, 8)
    assert "network0.weight" not in deep
    assert all(np.array_equal(old[name], deep[name]) for name in old if name != "meta")

    dbn("pretrain train.npz --layers auto,20 --epochs 1 --method cd --momentum 0.3 -o short.npz")
    dbn("pretrain train.npz --from short.npz --epochs 20 -o long.npz")
    short, long = (dbn.json(f"evaluate {name}.npz test.npz") for name in ("short", "long"))
    assert long["reconstruction_cross_entropy"] < short["reconstruction_cross_entropy"]
    run = dbn.json("inspect long.npz")["pretraining"]
    assert (run["settings"]["momentum"], run["earlier"][0]["settings"]["epochs"]) == ([0.3], [1])
    dbn("pretrain test.npz --from short.npz --learning-rate 0 --epochs 1 -o same.npz")
    assert np.array_equal(
        np.load("same.npz")["layer0.weight"], np.load("short.npz")["layer0.weight"]
    )
    dbn.refuses("pretrain train.npz --from model.npz --layers auto,40,8 -o x.npz", "auto,40,24")


def test_a_config_file_is_the_same_as_flags_and_flags_win(dbn):
    Path("job.toml").write_text(
        "layers = ['auto', 9, 5]\nseed = 4\nquiet = true\n[pretrain]\nepochs = [2, 1]\n"
        "batch_size = 30\ncentering = false\noutput = 'a.npz'\n[finetune]\nepochs = 7\n"
    )
    assert not dbn("pretrain train.npz --config job.toml --seed 5").stderr
    flags = "--layers auto,9,5 --seed 5 --epochs 2,1 --batch-size 30 --centering off"
    dbn(f"pretrain train.npz {flags} -o b.npz")
    assert Path("a.npz").read_bytes() == Path("b.npz").read_bytes()
    for text, word in [("epoch = 3", "epochs?"), ("epochs = 2.5", "job.toml"), ("a b", "TOML")]:
        Path("job.toml").write_text(text)
        dbn.refuses("finetune model.npz train.npz --config job.toml", word)
