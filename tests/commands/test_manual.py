"""The manual keeps up with the product."""

import os
import re

import pytest

from dbncli.cli.main import dbn as commands
from helpers import ROOT

MANUAL = "".join(path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")])


@pytest.mark.parametrize("page", ["docs/tutorial.md", "docs/crossvalidation.md", "docs/classic.md"])
def test_a_walk_through_runs(dbn, page):
    os.symlink(ROOT / "data", "data")
    script = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(), re.DOTALL))
    assert b"accuracy" in dbn(f"--version; set -e\n{script}").stdout.lower()


def test_every_option_in_the_manual_exists():
    known = {
        name
        for command in [commands, *commands.commands.values()]
        for parameter in command.params
        for name in (*parameter.opts, *parameter.secondary_opts)
    }
    of_benchmarks = {"--help", "--only"}
    assert (
        set(re.findall(r"(?<![\w-])--[a-z][a-z-]*[a-z]", re.sub("#SBATCH.*", "", MANUAL)))
        - of_benchmarks
        <= known
    )
