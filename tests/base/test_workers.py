import gc
import os
import signal
import subprocess
import sys

import numpy as np
import psutil
import pytest
from samples import topics, write_csv

from tellwhich.base.workers import Disk

SHARDED = """
import os, sys, tellwhich
from tellwhich.data import reading
from tellwhich.workflow import training

reading.MEMORY_ROWS, reading.SAMPLE_ROWS = 300, 100
training.run_training = lambda data, options, started, shards, _: shards.rest and os.kill(os.getpid(), int(sys.argv[1]))
tellwhich.train("rows.csv", fast=True, workers=int(sys.argv[2]) or None)
"""


@pytest.mark.parametrize(("ending", "workers"), [(signal.SIGKILL, 0), (signal.SIGTERM, 1)], ids=["alone", "dask"])
def test_a_script_that_is_ended_after_sharding_leaves_nothing_in_the_temporary_folder(here, ending, workers):
    write_csv("rows.csv", topics(900))
    (here / "temporary").mkdir()
    environment = {**os.environ, "TMPDIR": str(here / "temporary")}
    done = subprocess.run([sys.executable, "-c", SHARDED, str(int(ending)), str(workers)], env=environment, timeout=200)
    assert done.returncode == -ending
    assert list((here / "temporary").iterdir()) == []


def test_workers_need_no_main_guard_in_the_script(here):
    script = """
import tellwhich
print("once")
model = tellwhich.train(tellwhich.Dataset([f"{word} {n}" for n in range(30) for word in "ab"], ["x", "y"] * 30),
                        fast=True, workers=1)
print(model.predict("a"))
"""
    (here / "script.py").write_text(script)
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True, timeout=200)
    assert (done.stdout.split(), done.returncode) == (["once", "x"], 0)
    assert "Traceback" not in done.stderr


def test_values_come_back_whole_from_one_file_whose_space_is_used_again():
    random, disk, before = np.random.default_rng(0), Disk(), psutil.Process().num_fds()
    appended = [["first"], ["second"]]
    handles = [disk.put(own[0]) for own in appended]
    for size in random.integers(1, 300_000, 12):
        for own, handle in zip(appended, handles, strict=True):
            own.append(random.bytes(size))
            handle.append(own[-1])
        matrix = np.asfortranarray(random.random((size // 10 + 1, 7)))
        assert np.array_equal(disk.put(matrix).result(), matrix)
    assert [handle.values() for handle in handles] == appended
    assert psutil.Process().num_fds() <= before
    gc.collect()
    size = os.fstat(disk._store._file.fileno()).st_size
    for _ in range(20):
        disk.put(bytes(10**6))
    assert os.fstat(disk._store._file.fileno()).st_size < size + 2 * 10**6
    disk.close()
