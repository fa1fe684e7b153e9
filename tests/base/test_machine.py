import importlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

USER = """
from gadget import steps
from tellwhich.base.compiling import compiled


@compiled
def scaled(number):
    return steps.step(number)
"""
STEPS = """
from gadget.constants import (
    FACTOR,
)
from tellwhich.base.compiling import inlined


@inlined
def step(number):
    return number * FACTOR
"""


@pytest.fixture
def fresh(here, monkeypatch):
    """A function that imports a small package, and our own modules that compile it, as a new process would."""
    Path("gadget").mkdir()
    for name, source in {"__init__": "", "user": USER, "steps": STEPS, "constants": "FACTOR = 2"}.items():
        Path(f"gadget/{name}.py").write_text(source)
    monkeypatch.syspath_prepend(here)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr("numba.config.CACHE_DIR", str(here / "cache"))

    def forget():
        for name in [name for name in sys.modules if name.startswith(("gadget", "tellwhich.base.code_cache"))]:
            del sys.modules[name]

    def imported():
        forget()
        return importlib.import_module("gadget.user").scaled

    yield imported
    forget()


def test_an_edit_to_any_file_that_was_compiled_in_takes_effect(fresh):
    assert fresh()(10) == 20
    Path("gadget/constants.py").write_text("FACTOR = 3")
    assert fresh()(10) == 30
    Path("gadget/steps.py").write_text(STEPS.replace("*", "+"))
    assert fresh()(10) == 13


@pytest.mark.parametrize(
    "damage",
    [lambda whole: b"", lambda whole: whole[:-40], lambda whole: whole[:999] + bytes(8 * [0xAA]) + whole[1007:]],
    ids=["empty", "cut", "overwritten"],
)
def test_damaged_compiled_code_is_rebuilt(fresh, damage):
    fresh()(10)
    for path in Path("cache").rglob("*.nb?"):
        path.write_bytes(damage(path.read_bytes()))
    rebuilt, reused = fresh(), fresh()
    assert (rebuilt(10), len(rebuilt.stats.cache_hits)) == (20, 0)
    assert (reused(10), len(reused.stats.cache_hits)) == (20, 1)


@pytest.mark.skipif(sys.platform != "linux", reason="quotas are Linux's")
def test_threads_keep_to_a_container_s_quota():
    script = """
import builtins, io, os
os.cpu_count, os.sched_getaffinity = lambda: 64, lambda process: set(range(64))
quota, exists, opened = "/sys/fs/cgroup/cpu.max", os.path.exists, open
os.path.exists = lambda path: path == quota or exists(path)
builtins.open = lambda path, *a, **k: io.StringIO("300000 100000") if path == quota else opened(path, *a, **k)
from tellwhich.base.threads import thread_count
print(thread_count())
"""
    environment = {name: value for name, value in os.environ.items() if name != "TELLWHICH_THREADS"}
    assert int(subprocess.check_output([sys.executable, "-c", script], env=environment)) == 3
