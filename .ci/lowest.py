"""Prints, as requirements for pip, the lowest version that the project declares of everything
that builds or runs it. A dependency without a lower bound is an error."""

import re
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parent.parent


def declared() -> list[str]:
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    project, extras = settings["project"], settings["project"]["optional-dependencies"]
    for_users = [each for name in extras if name != "test" for each in extras[name]]
    (cmake,) = re.findall(r"required\(VERSION (\d+\.\d+)", (ROOT / "CMakeLists.txt").read_text())
    # CMake's bound names a series, of which not every release is packaged for pip.
    for_building = [*settings["build-system"]["requires"], f"cmake>={cmake}.*"]
    return [*for_building, *project["dependencies"], *for_users]


for requirement in declared():
    if ">=" not in requirement.partition(";")[0]:
        sys.exit(f"pyproject.toml gives no lower bound for {requirement}.")
    print(requirement.replace(">=", "==", 1))
