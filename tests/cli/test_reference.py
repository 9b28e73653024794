"""The command reference is what its script makes of the commands."""

import re
import runpy

from dbncli.cli.main import dbn as commands
from helpers import ROOT

PAGE = (ROOT / "docs/reference.md").read_text(encoding="utf-8")


def test_the_page_is_up_to_date():
    fresh = runpy.run_path(str(ROOT / "docs/make_reference.py"))["reference"]()
    assert fresh == PAGE, "Run `python docs/make_reference.py`."


def test_each_command_lists_exactly_its_options():
    sections = dict(re.findall(r"^## (.*)\n((?:(?!##).*\n)*)", PAGE, re.MULTILINE))
    for name, command in commands.commands.items():
        usages = re.findall(r"^\| `(.*?)`", sections[name], re.MULTILINE)
        listed = re.findall(r"(?<!\S)-[\w-]+", " ".join(usages))
        flags = [f for p in command.params for f in (*p.opts, *p.secondary_opts) if f[0] == "-"]
        assert sorted(listed) == sorted(flags), name
