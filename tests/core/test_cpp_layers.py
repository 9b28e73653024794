"""The C++ folders are layers: each includes only itself and the layers below it."""

import graphlib
import re
from pathlib import Path

CPP = Path(__file__).parents[2] / "cpp"
LAYERS = ["kernels", "runtime", "units", "weights", "rbm", "learning", "network", "bindings"]
MOST_MODULES = 18  # in one folder, where a header and its source file are one module

INCLUDES = {
    path.relative_to(CPP).as_posix(): re.findall(r'^#include "(.+)"', path.read_text(), re.M)
    for path in CPP.rglob("*")
    if path.suffix in (".h", ".cpp")
}


def layer_of(file):
    return LAYERS.index(file.split("/")[0])


def test_every_folder_is_a_layer():
    assert {file.split("/")[0] for file in INCLUDES} == set(LAYERS)


def test_no_file_includes_a_higher_layer():
    upward = [
        (file, header)
        for file, headers in INCLUDES.items()
        for header in headers
        if layer_of(header) > layer_of(file)
    ]
    assert not upward


def test_no_headers_include_each_other():
    graphlib.TopologicalSorter(INCLUDES).prepare()


def test_only_the_bindings_know_python():
    users = [file for file in INCLUDES if "<pybind11/" in (CPP / file).read_text()]
    assert {file.split("/")[0] for file in users} == {"bindings"}


def test_folders_are_small():
    for folder in {Path(file).parent for file in INCLUDES}:
        modules = {Path(file).stem for file in INCLUDES if Path(file).parent == folder}
        assert len(modules) <= MOST_MODULES, folder
