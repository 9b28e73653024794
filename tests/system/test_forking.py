"""The library works in the children of a program that forks. Each program here runs in a new
interpreter, whose threads and environment are its own."""

import os
import signal
import subprocess
import sys
import textwrap

import pytest

PRELUDE = """
import multiprocessing, os, threading
import numpy as np
import dbncli

rows = np.random.default_rng(0).normal(size=(400, 300))

def work(threads=2):
    model = dbncli.pretrain(rows, layers="auto,200", epochs=1, batch_size=100, threads=threads)
    results = model.score(rows, threads=threads), model.sample(100, gibbs_steps=2, threads=threads)
    return [each.tobytes() for each in results]

def in_child(function):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply(function)
"""


def run(program, **variables):
    """A program that hangs is ended, with its children."""
    environment = {name: value for name, value in os.environ.items() if "OMP_" not in name}
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(program)]
    with subprocess.Popen(command, env=environment | variables, start_new_session=True) as process:
        try:
            assert process.wait(120) == 0
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            raise


def test_a_child_has_threads_of_its_own_and_the_same_results():
    run("""
        def work_and_count_threads():
            work(threads=1)
            before = len(os.listdir("/proc/self/task"))
            return work(), len(os.listdir("/proc/self/task")) - before

        def work_in_grandchild():
            work()
            if not (child := os.fork()):
                os._exit(work() != expected)
            return os.waitpid(child, 0)[1]

        expected = work()
        assert in_child(work_and_count_threads) == (expected, 1)
        assert in_child(work_in_grandchild) == 0
        assert work() == expected
    """)


def test_forks_while_other_threads_are_in_the_core():
    run("""
        expected, done, others = work(), threading.Event(), []
        model = dbncli.pretrain(rows, layers="auto,200", epochs=1)

        def other_work():
            return *work(), model.sample(100, gibbs_steps=20, threads=2).tobytes()

        def keep_working():
            while not done.is_set():
                others.append(other_work())

        threads = [threading.Thread(target=keep_working, daemon=True) for _ in range(2)]
        for thread in threads:
            thread.start()
        for _ in range(8):
            assert in_child(work) == expected
        done.set()
        for thread in threads:
            thread.join()
        assert set(others) == {other_work()}
    """)


def test_a_child_does_not_write_over_its_parents_rows_on_disk():
    run("""
        from dbncli.system import storage

        storage.set_budget(0)
        inherited = storage.keep(np.full(10, 1))

        def keep_and_read():
            storage.keep(np.full(10, 3))
            return inherited.tolist()

        with multiprocessing.get_context("fork").Pool(1) as pool:
            parents = storage.keep(np.full(10, 2))
            assert pool.apply(keep_and_read) == [1] * 10
        assert parents.tolist() == [2] * 10
    """)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
@pytest.mark.parametrize(
    ("variable", "value", "count"),
    [
        ("OMP_PROC_BIND", "true", None),
        ("OMP_PLACES", "threads", None),
        ("OMP_PLACES", "threads(1)", 1),
        ("OMP_PROC_BIND", "master", 1),
    ],
)
def test_threads_and_workers_use_every_core_that_openmp_binds_to(variable, value, count):
    program = f"""
        expected = {count} or len(os.sched_getaffinity(0))
        from dbncli.system import machine
        from dbncli.system import workers

        machine._cpu_quotas = list
        assert machine.default_threads() == expected
        cores = workers.side_by_side(lambda _: len(os.sched_getaffinity(0)), 2, 2)
        assert list(cores) == [expected] * 2
    """
    run(program, **{variable: value, "SLURM_CPUS_PER_TASK": ""})
