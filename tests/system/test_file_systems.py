"""Outputs on file systems that fail late, or that lack some operation."""

import errno
import io
import os

import pytest

from dbncli.errors import RunError
from dbncli.system import outputs


def failing_with(number):
    def fail(*arguments, **keywords):
        raise OSError(number, os.strerror(number))

    return fail


class FailsOnClosing(io.FileIO):
    def close(self):
        super().close()
        failing_with(errno.EDQUOT)()


@pytest.fixture
def old(tmp_path):
    (path := tmp_path / "out.csv").write_text("old")
    return path


def write(path):
    with outputs.open_output(str(path)) as file:
        file.write(b"new")


@pytest.mark.parametrize(
    ("owner", "name", "stand_in"),
    [(os, "fsync", failing_with(errno.EDQUOT)), (outputs, "open", FailsOnClosing)],
    ids=["sync", "close"],
)
def test_a_late_error_leaves_the_old_file_whole(old, monkeypatch, owner, name, stand_in):
    monkeypatch.setattr(owner, name, stand_in, raising=False)
    with pytest.raises(RunError, match="quota"):
        write(old)
    assert old.read_text() == "old"
    assert list(old.parent.iterdir()) == [old]


@pytest.mark.parametrize(("name", "number"), [("chmod", errno.EPERM), ("fsync", errno.EINVAL)])
def test_an_operation_that_is_not_offered_is_done_without(old, monkeypatch, name, number):
    monkeypatch.setattr(os, name, failing_with(number))
    write(old)
    assert old.read_text() == "new"


def test_the_mode_is_kept(old):
    old.chmod(0o640)
    write(old)
    assert old.stat().st_mode & 0o777 == 0o640
