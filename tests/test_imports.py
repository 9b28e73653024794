"""The modules depend on each other in one direction."""

import ast
import graphlib

from helpers import ROOT

SOURCE = ROOT / "python"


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


def test_reading_has_no_import_circle():
    graph = {name: used for name, used in imports().items() if name.startswith("dbncli.data")}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) > 40
