"""Shell completion, asked for as the shells ask."""

import os
import shlex
import subprocess

import pytest

from dbncli.cli.main import dbn as commands
from helpers import DBN


def completions(shell, line, **env):
    """The kind and text of each answer, with the cursor at the end of the line."""
    words = line.split(" ")
    env |= {
        "_DBN_COMPLETE": f"{shell}_complete",
        "COMP_WORDS": "\n".join(words) if shell == "bash" else line,
        "COMP_CWORD": words[-1] if shell == "fish" else str(len(words) - 1),
    }
    done = subprocess.run([DBN], env=os.environ | env, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0
    assert all(note.startswith("import time") for note in done.stderr.splitlines())
    assert "numpy" not in done.stderr
    lines = done.stdout.splitlines()
    if shell == "zsh":
        return list(zip(lines[::3], lines[1::3], strict=True))
    return [tuple(line.split("\t")[0].split(",", 1)) for line in lines if line]


def plain(*words):
    return [("plain", word) for word in words]


@pytest.mark.parametrize(
    ("shell", "line", "expected"),
    [
        ("bash", "dbn ", plain(*commands.commands)),
        ("zsh", "dbn pre", plain("pretrain", "predict")),
        ("fish", "dbn predict m.npz --pro", plain("--proba")),
        ("fish", "dbn finetune m.npz x.csv --task re", plain("regress")),
        ("bash", "dbn explain m.npz x.csv --of s", plain("score")),
        ("zsh", "dbn pretrain x.csv --method p", plain("pcd", "pt")),
        ("bash", "dbn pretrain x.csv --method cd,pc", plain("cd,pcd")),
        ("bash", "dbn pretrain x.csv --epochs ", []),
        ("zsh", "dbn export m", [("file", "m")]),
        ("fish", "dbn export m.npz -o o", [("file", "o")]),
        ("bash", "dbn predict m.npz a.csv b", [("file", "b")]),
        ("fish", "dbn pretrain x.csv --validation v", [("file", "v")]),
    ],
)
def test_completions(shell, line, expected):
    assert completions(shell, line) == expected


def test_the_line_so_far_is_not_acted_on(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")  # whoever opens it waits for ever
    line = f"dbn --version pretrain {pipe} absent*.csv --config {pipe} --memory lots --resta"
    assert completions("bash", line, PYTHONPROFILEIMPORTTIME="1") == plain("--restart")


def test_bash_completes_through_the_script():
    script = f"""
        eval "$(_DBN_COMPLETE=bash_source {shlex.quote(str(DBN))})"
        read -r -a registered < <(complete -p dbn)
        COMP_WORDS=(dbn expo) COMP_CWORD=1
        "${{registered[-2]}}" {shlex.quote(str(DBN))}
        echo "${{COMPREPLY[@]}}"
    """
    assert subprocess.check_output(["bash", "-c", script], text=True) == "export\n"
