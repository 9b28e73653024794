"""What a reader needs to know about the machine beside a timing."""

import os
import platform
from importlib import metadata
from pathlib import Path

from dbn_runs import installed_dbn
from processes import run


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def cpu_has(flag: str) -> bool:
    return flag in _cpu_field("flags").split()


def describe() -> dict[str, str]:
    cpu = _cpu_field("model name") or platform.machine()
    if family := _cpu_field("cpu family"):  # virtual machines often hide the rest of the name
        cpu += f" (family {family}, model {_cpu_field('model')})"
    extensions = [flag for flag in ("avx2", "avx512f", "avx512_bf16", "amx_bf16") if cpu_has(flag)]
    return {
        "CPU": ", ".join([cpu, f"{available_cores()} cores available", *extensions]),
        "Load average at the start": f"{os.getloadavg()[0]:.2f}",
        "dbn": dbn_version(installed_dbn()),
        "Versions": ", ".join([f"Python {platform.python_version()}", *_peer_versions()]),
    }


def dbn_version(program: Path) -> str:
    return "; ".join(run([program, "--version"]).output.strip().splitlines())


def _cpu_field(name: str) -> str:
    path = Path("/proc/cpuinfo")
    for line in path.read_text().splitlines() if path.exists() else []:
        key, _, value = line.partition(":")
        if key.strip() == name:
            return value.strip()
    return ""


def _peer_versions() -> list[str]:
    return [
        f"{name} {package.version}"
        for name in ("numpy", "scikit-learn", "torch", "onnxruntime", "catboost", "lightgbm")
        for package in list(metadata.distributions(name=name))[:1]
    ]
