import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from samples import accuracy, command, free_port, read_csv, run, topics, write_csv

import tellwhich
from tellwhich.cluster import connect
from tellwhich.search import tuning

DASK = Path(sys.executable).with_name("dask")


@pytest.fixture
def cluster(tmp_path):
    """A scheduler and two workers on loopback, started with Dask's own commands."""
    port, quiet = free_port(), ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    address, logs = f"tcp://127.0.0.1:{port}", {"stderr": subprocess.DEVNULL, "cwd": tmp_path}
    started = [subprocess.Popen([DASK, "scheduler", "--port", str(port), *quiet], **logs)]
    started += [
        subprocess.Popen([DASK, "worker", address, "--nthreads", "1", "--no-nanny", *quiet], **logs) for _ in range(2)
    ]
    try:
        from distributed import Client

        with Client(address, timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, started[1:]
    finally:
        for process in started:
            process.kill()


def wait_for_parts(folder, count, process):
    while len(list(Path(folder).glob("part-*"))) < count:
        assert process.poll() is None
        time.sleep(0.01)


def test_predictions_survive_a_killed_worker_and_a_killed_client(cluster, here, model_file):
    address, workers = cluster
    texts = topics(5000, seed=1).texts
    write_csv("big.csv", [(row, texts[row % 5000]) for row in range(300_000)], ["id", "text"])
    run("predict", model_file, "big.csv", "-o", "single.csv")
    arguments = ["predict", model_file, "big.csv", "-o", "spread.csv", "--scheduler", address]
    client = subprocess.Popen(command(*arguments))
    wait_for_parts("spread.csv.parts", 1, client)
    workers[0].kill()
    wait_for_parts("spread.csv.parts", 7, client)
    client.kill()
    assert not Path("spread.csv").exists()
    assert "kept 0" not in run(*arguments).stderr
    assert Path("spread.csv").read_bytes() == Path("single.csv").read_bytes()
    assert sorted(path.name for path in here.glob("*spread*")) == ["spread.csv"]


def test_a_rerun_redoes_only_what_changed(cluster, here, model_file):
    rows = [(text,) for text in topics(2500, seed=1).texts] * 10
    write_csv("a.csv", rows[:20_000], ["text"])
    write_csv("b.csv", rows[20_000:], ["text"])
    arguments = ["a.csv", "b.csv", "-o", "out", "--scheduler", cluster[0]]
    assert "2 parts, and kept 0" in run("predict", model_file, *arguments).stderr
    write_csv("b.csv", [("changed",)], ["text"])
    assert "1 part, and kept 1" in run("predict", model_file, *arguments).stderr
    assert [row["text"] for part in sorted(Path("out").iterdir()) for row in read_csv(part)][19_999:] == [
        rows[19_999][0],
        "changed",
    ]
    tellwhich.train(topics(60), fast=True).save("other")
    assert "2 parts, and kept 0" in run("predict", "other", *arguments).stderr


def test_sharded_training_matches_local_training(cluster, monkeypatch):
    data, future = topics(4000, clarity=0.6), topics(3000, seed=1, clarity=0.6)
    for options in ({"fast": True}, {"budget": 1e4}):
        spread = tellwhich.train(data, scheduler=cluster[0], **options)
        assert accuracy(spread, future) == pytest.approx(accuracy(tellwhich.train(data, **options), future), abs=0.015)
    assert sum(candidate.score is not None for candidate in spread.record.candidates) == 3
    monkeypatch.setattr(tuning, "MOST_TRIALS", 6)
    assert len(tellwhich.train(data, family="svm", tune=True, budget=1e4, scheduler=cluster[0]).record.trials) == 6


def test_a_local_cluster_listens_only_on_loopback_and_with_tls():
    with connect(2, None) as found:
        assert found.client.scheduler.address.startswith("tls://127.0.0.1:")
        family = [psutil.Process(), *psutil.Process().children(recursive=True)]
        assert {own.laddr.ip for process in family for own in process.net_connections() if own.status == "LISTEN"} == {
            "127.0.0.1"
        }
        assert found.submit(sum, found.put([1, 2])).result() == 3
