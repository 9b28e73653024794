"""Python can be built without liblzma, as pyenv does where its headers are absent."""

import subprocess
import sys

from dbncli import load

PROGRAM = """
import sys
sys.modules["_lzma"] = None
sys.modules.pop("lzma", None)
from dbncli.cli.main import main
main()
"""


def test_a_model_is_trained(dbn):
    line = "pretrain train.npz --layers auto,4 --epochs 1 -o new.npz"
    subprocess.run([sys.executable, "-c", PROGRAM, *line.split()], check=True)
    assert load("new.npz").summary()["layers"] == [144, 4]
