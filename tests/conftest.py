import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from dbncli.system.native import core, instruction_sets
from helpers import DBN, patterns

# Tests run side by side; those about threads ask for more.
ENVIRONMENT = os.environ | {"PATH": f"{DBN.parent}:{os.environ['PATH']}", "OMP_NUM_THREADS": "1"}


@pytest.fixture(params=instruction_sets())
def isa(request):
    """Runs a test once on each instruction set that this CPU has."""
    before = core.instruction_set()
    core.use_instruction_set(request.param)
    yield request.param
    core.use_instruction_set(before)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


class Runner:
    """Calls the installed command, in a folder of its own."""

    def __init__(self, folder):
        self.folder = Path(folder)

    def __call__(self, line, status=0, stdin=None, env=None, before=""):
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", f"{before} dbn {line}"],
            cwd=self.folder,
            input=stdin,
            capture_output=True,
            env=ENVIRONMENT | (env or {}),
            timeout=300,
        )
        done.stderr = done.stderr.decode()
        print(done.stderr, file=sys.stderr)
        assert "Traceback" not in done.stderr
        assert done.returncode == status
        return done

    def start(self, line, before="", **streams):
        """Leaves it running, in a session of its own."""
        return subprocess.Popen(
            ["bash", "-c", f"exec {before} dbn {line}"],
            cwd=self.folder,
            env=ENVIRONMENT,
            start_new_session=True,
            **({"stderr": subprocess.PIPE} | streams),
        )

    def names(self):
        return {path.name for path in self.folder.iterdir()}

    def json(self, line):
        return json.loads(self(f"{line} --json").stdout)

    def refuses(self, line, *words):
        """The command exits 2, says these words, and changes no file."""
        before = self._contents()
        message = self(line, status=2).stderr
        assert all(word in message for word in words), message
        assert self._contents() == before

    def _contents(self):
        return {path: path.read_bytes() for path in self.folder.iterdir() if path.is_file()}


@pytest.fixture(scope="session")
def runner_in_new_folder(tmp_path_factory):
    return lambda: Runner(tmp_path_factory.mktemp("shared"))


@pytest.fixture(scope="session")
def trained(runner_in_new_folder):
    """A folder with train.npz, test.npz, model.npz and tuned.npz."""
    run = runner_in_new_folder()
    images, labels = patterns(800)
    np.savez(run.folder / "train.npz", X=images[:600], y=labels[:600])
    np.savez(run.folder / "test.npz", X=images[600:], y=labels[600:])
    run("pretrain train.npz --layers 144,40,24 -o model.npz")
    run("finetune model.npz train.npz -o tuned.npz")
    return run.folder


@pytest.fixture
def dbn(tmp_path, trained, monkeypatch):
    """A runner in the current folder, which holds copies of the trained files."""
    for path in trained.iterdir():
        (tmp_path / path.name).write_bytes(path.read_bytes())
    monkeypatch.chdir(tmp_path)
    return Runner(tmp_path)
