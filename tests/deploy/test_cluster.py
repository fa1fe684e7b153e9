import json
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import psutil
import pyarrow.parquet as pq
import pytest
from distributed import Client
from in_process import call
from samples import accuracy, command, free_port, read_csv, run, topics, write_csv

import tellwhich
from tellwhich import InputError
from tellwhich.base.cluster import connect
from tellwhich.search import tuning

DASK = Path(sys.executable).with_name("dask")


@contextmanager
def started_cluster(tmp_path):
    """A scheduler and two workers on loopback, started with Dask's own commands."""
    port, quiet = free_port(), ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    address, logs = f"tcp://127.0.0.1:{port}", {"stderr": subprocess.DEVNULL, "cwd": tmp_path}
    started = [subprocess.Popen([DASK, "scheduler", "--port", str(port), *quiet], **logs)]
    started += [
        subprocess.Popen([DASK, "worker", address, "--nthreads", "1", "--no-nanny", *quiet], **logs) for _ in range(2)
    ]
    try:
        with Client(address, timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, started[1:]
    finally:
        for process in started:
            process.kill()


@pytest.fixture
def own_cluster(tmp_path):
    with started_cluster(tmp_path) as found:
        yield found


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with started_cluster(tmp_path_factory.mktemp("cluster")) as found:
        yield found


def plugins_on(address):
    with Client(address, set_as_default=False) as client:
        by_worker = client.run(lambda dask_worker: list(dask_worker.plugins))
    return {name for names in by_worker.values() for name in names if name.startswith("tellwhich")}


def wait_for_parts(folder, count, process):
    while len(list(Path(folder).glob("part-*"))) < count:
        assert process.poll() is None
        time.sleep(0.01)


def test_predictions_survive_a_killed_worker_and_a_killed_client(own_cluster, here, model_file):
    address, workers = own_cluster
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
    assert plugins_on(address) == set()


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


def write_records(name, records, ending=""):
    Path(name).write_text("".join(json.dumps(record) + "\n" for record in records) + ending)
    return name


def test_an_unfinished_rerun_is_marked_and_leaves_the_finished_parts_whole(cluster, here, model_file):
    options = ["-o", "out", "--parts", "jsonl", "--scheduler", cluster[0]]
    call("predict", model_file, write_records("old.jsonl", [{"text": "old"}] * 10), *options)
    finished = {path.name: path.read_bytes() for path in Path("out").iterdir()}
    # The broken line is far enough down for the first parts to be written before it is read.
    records = [{"text": "new"}] * 110_000
    with pytest.raises(InputError, match="not valid JSON"):
        call("predict", model_file, write_records("new.jsonl", records, "{broken"), *options)
    assert {path.name: path.read_bytes() for path in Path("out").glob("part-*")} == finished
    assert Path("out/_unfinished").exists()
    assert "5 parts, and kept 1" in call("predict", model_file, write_records("new.jsonl", records), *options).stderr
    lines = [line for part in Path("out").iterdir() for line in part.read_text().splitlines()]
    assert Counter(json.loads(line)["text"] for line in lines) == {"new": 110_000}


def test_runs_that_share_a_scheduler_leave_each_other_alone(cluster, here, model_file):
    write_csv("short.csv", topics(10))
    arguments = ["predict", model_file, "-", "-o", "long.csv", "--scheduler", cluster[0]]
    with subprocess.Popen(command(*arguments), stdin=subprocess.PIPE) as waiting:
        # More than a pipe's opening, which is read before the work starts. The run then waits for the rest.
        waiting.stdin.write(b"id,text\n" + (b"1" * 500 + b",some words\n") * 45_000)
        waiting.stdin.flush()
        while not plugins_on(cluster[0]):
            assert waiting.poll() is None
        call("predict", model_file, "short.csv", "-o", "other.csv", "--scheduler", cluster[0])
        with pytest.raises(InputError, match="Another run is writing"):
            call("predict", model_file, "short.csv", "-o", "long.csv", "--scheduler", cluster[0])
    assert (waiting.returncode, len(read_csv("long.csv"))) == (0, 45_000)
    assert plugins_on(cluster[0]) == set()


@pytest.mark.parametrize("options", ["--precision 0.9 --top-k 2 --explain", "--to-label 5"])
def test_a_cluster_gives_the_answers_and_counts_of_a_local_run(cluster, here, model_file, options):
    write_csv("in.csv", enumerate(["", " ", *topics(40, seed=1).texts]), ["id", "text"])
    local = call("predict", model_file, "in.csv", *options.split())
    spread = call("predict", model_file, "in.csv", *options.split(), "--scheduler", cluster[0])
    assert spread.stdout == local.stdout
    assert "2 rows with an empty text" in spread.stderr
    about_parts = set() if "--to-label" in options else {"Predicted 1 part, and kept 0 from an earlier run."}
    assert set(spread.stderr.splitlines()) ^ set(local.stderr.splitlines()) == about_parts


def test_parquet_parts_share_one_schema(cluster, here, model_file):
    first = [{"text": "", "n": 0.5, "rare": None}] * 20_000
    options = ["-o", "out", "--parts", "parquet", "--scheduler", cluster[0]]
    call("predict", model_file, write_records("in.jsonl", [*first, {"text": "a", "n": 1, "rare": 7}]), *options)
    assert len({pq.read_schema(part) for part in Path("out").iterdir()}) == 1
    assert pq.read_table("out").select(["n", "rare"]).to_pylist()[-1] == {"n": 1, "rare": "7"}
    with pytest.raises(InputError, match="'late' appears or changes type"):
        call("predict", model_file, write_records("in.jsonl", [*first, {"text": "a", "late": 1}]), *options)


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
