import os

import pytest

from dbncli.system import machine


@pytest.fixture(autouse=True)
def forgotten_quotas():
    machine._cpu_quotas.cache_clear()
    yield
    machine._cpu_quotas.cache_clear()


@pytest.mark.parametrize(
    ("environment", "files", "expected"),
    [
        ({}, {}, 12),
        ({"SLURM_CPUS_PER_TASK": "5"}, {}, 5),
        ({"SLURM_CPUS_PER_TASK": "50"}, {"job/step/cpu.max": "max 100000"}, 12),
        ({}, {"job/cpu.max": "350000 100000"}, 3),
        ({}, {"cpu.max": "20000 100000"}, 1),
        (
            {},
            {"cpu,cpuacct/old/cpu.cfs_quota_us": "400", "cpu,cpuacct/old/cpu.cfs_period_us": "100"},
            4,
        ),
        ({"OMP_NUM_THREADS": "7,2", "SLURM_CPUS_PER_TASK": "2"}, {}, 7),
        ({"OMP_NUM_THREADS": "many"}, {}, 12),
    ],
)
def test_default_threads(monkeypatch, tmp_path, environment, files, expected):
    for name, text in (files | {"membership": "3:cpu,cpuacct:/old\n0::/job/step\n"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(machine, "_CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(12))
    monkeypatch.setattr(os, "environ", environment)
    assert machine.default_threads() == expected


@pytest.mark.parametrize("folder", ["cpu,cpuacct", "cpuacct,cpu", "cpu"])
def test_a_quota_is_found_however_its_controllers_are_listed(monkeypatch, tmp_path, folder):
    (group := tmp_path / folder / "job").mkdir(parents=True)
    (group / "cpu.cfs_quota_us").write_text("300")
    (group / "cpu.cfs_period_us").write_text("100")
    (tmp_path / "membership").write_text("4:cpuacct,cpu:/job\n")
    monkeypatch.setattr(machine, "_CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(12))
    monkeypatch.setattr(os, "environ", {})
    assert machine.default_threads() == 3
