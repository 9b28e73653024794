"""The folders show the layers, and modules depend on each other in one direction."""

import ast
import graphlib
import shlex
from collections import Counter

import pytest

from helpers import ROOT

SOURCE = ROOT / "python"
# From the bottom up. A module imports from its own layer and from lower ones. "" stands for the
# modules that lie in the folder itself.
LAYERS = {
    "dbncli": "'' settings system data encoding model results generative inference training "
    "selection export report api sklearn cli",
    "dbncli.data": "'' fields text formats reading",
    "dbncli.training": "defaults splits run learners pretraining finetuning ''",
}


def module_name(path):
    return ".".join(path.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__")


def imports():
    """Those within functions and those for type checkers count too."""
    paths = {module_name(path): path for path in SOURCE.rglob("*.py")}
    found = {name: set() for name in paths}
    for name, path in paths.items():
        for node in ast.walk(ast.parse(path.read_text())):
            for alias in node.names if isinstance(node, ast.ImportFrom) else ():
                module = f"{node.module}.{alias.name}"
                found[name] |= {module if module in paths else node.module} & paths.keys()
    return found


def test_there_is_no_import_circle():
    graph = imports()
    del graph["dbncli"]  # which imports the API only when one of its names is used
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) > 100


@pytest.mark.parametrize("package", LAYERS)
def test_no_module_imports_from_a_higher_layer(package):
    layers = shlex.split(LAYERS[package])

    def height(module):
        folder = module.removeprefix(f"{package}.").split(".")[0]
        is_folder = (SOURCE / package.replace(".", "/") / folder).is_dir()
        return layers.index(folder if is_folder else "")

    within = {name: used for name, used in imports().items() if name.startswith(f"{package}.")}
    pairs = [(name, other) for name, used in within.items() for other in used & within.keys()]
    assert pairs and [pair for pair in pairs if height(pair[0]) < height(pair[1])] == []


def test_no_folder_is_too_full_to_take_in():
    sizes = Counter(path.parent.name for path in SOURCE.rglob("*.py"))
    del sizes["cli"]  # which has a module for each command
    assert sizes["dbncli"] <= 8 and max(sizes.values()) <= 18, sizes
