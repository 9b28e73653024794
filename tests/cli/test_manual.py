"""The manual keeps up with the product."""

import os
import re

import pytest

from dbncli.cli.main import dbn as commands
from helpers import ROOT

MANUAL = "".join(path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")])


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        *(f"docs/{n}.md" for n in ("tutorial", "crossvalidation", "classic", "convolution")),
    ],
)
def test_a_walk_through_runs(dbn, page):
    os.symlink(ROOT / "data", "data")
    script = "".join(each for each in blocks(page, "sh") if not each.startswith("make"))
    assert b"accuracy" in dbn(f"--version; set -e\n{script}").stdout.lower()


def test_the_python_examples_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    os.symlink(ROOT / "data", "data")
    exec("".join(blocks("docs/python.md", "python")), {})
    accuracies = re.findall(r"accuracy (\S+)", capsys.readouterr().out)
    assert len(accuracies) == 2 and min(map(float, accuracies)) > 0.9


def test_every_link_leads_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), (page, name)
            titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M) if anchor else [""]
            assert anchor in [re.sub(r"[^\w -]", "", t).replace(" ", "-") for t in titles], page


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
