import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from samples import CUES, command, paraphrases, read_csv, run, tagged, topics, write_csv

LOGIN = " ".join(CUES["login"][:3])


def test_the_main_job(here):
    data = topics(400)
    write_csv("t.csv", zip(range(400), data.texts, data.labels, strict=True), ["id", "Said", "Team"])
    Path("t.html").write_text("mine")
    trained = run("train", "t.csv", "--suspects", "s.csv").stdout
    assert all(
        words in trained
        for words in (
            "Read 400 rows",
            "'Said'",
            "95% interval",
            "commonest label scores 33.5%",
            "t-2.html",
            "Next: tellwhich predict t.tellwhich",
        )
    )
    assert Path("t.html").read_text() == "mine"
    assert all(row["text"] == data.texts[int(row["row"]) - 2] for row in read_csv("s.csv"))
    assert json.loads(run("info", "t.tellwhich", "--json").stdout)["labels"] == data.classes
    assert json.loads(run("evaluate", "t.tellwhich", "t.csv", "--json").stdout)["seen_rows"] == 400
    run("predict", "t.tellwhich", "t.csv", "-o", "o.csv", "--precision", 0.9, "--explain", "--top-k", 2)
    rows = read_csv("o.csv")
    assert [row["Said"] for row in rows] == data.texts
    assert list(rows[0])[:6] == ["id", "Said", "Team", "prediction", "confidence", "review"]
    scored = json.loads(
        run("evaluate", "o.csv", "--label", "Team", "--predicted", "prediction", "--json", "--report", "p.html").stdout
    )
    assert scored["accuracy"] == sum(row["Team"] == row["prediction"] for row in rows) / 400
    assert json.loads(run("validate", "t.csv", "--method", "kfold", "--json").stdout)["fits"] == 10
    assert json.loads(run("explore", "t.csv", "--json").stdout)["guide_family"] == "mlp"


@pytest.mark.parametrize(
    ("name", "contents", "expected"),
    [
        ("a.csv", f"text\nHello, {LOGIN}\n\nWell, yes, no\n", [f"Hello, {LOGIN}", "", "Well, yes, no"]),
        ("a.csv", f'"Hello, {LOGIN}"\n"Well, yes"\n', [f"Hello, {LOGIN}", "Well, yes"]),
        ("a.txt", f'Hello, {LOGIN}\n"Well", yes\nSo, no\n', [f"Hello, {LOGIN}", '"Well", yes', "So, no"]),
        ("a.csv", f"prediction,text\nold,{LOGIN}\nold,\n", [LOGIN, ""]),
        ("a.csv", f"note,text\nold,{LOGIN}\n,\n\nold,So\n,\n,\n", [LOGIN, "", "So"]),
        ("-", f"{LOGIN}\n", [LOGIN]),
    ],
)
def test_every_row_is_written_out(here, model_file, name, contents, expected):
    Path(name).write_text(contents)
    run("predict", model_file, name, "-o", "o.jsonl", input=contents)
    rows = [list(json.loads(line).values()) for line in Path("o.jsonl").read_text().splitlines()]
    assert [cells[-3] for cells in rows] == expected
    assert rows[0][-2] == "login"
    assert rows[0][0] in ("old", expected[0])


def test_tags_and_pairs_round_trip_without_options(here):
    tags, pairs = tagged(300), paraphrases(200)
    write_csv("tags.csv", zip(tags.texts, map("|".join, tags.labels), strict=True))
    write_csv("pairs.csv", zip(pairs.texts, pairs.inputs.pairs, pairs.labels, strict=True), ["a", "b", "label"])
    run("train", "tags.csv", "--fast")
    run("train", "pairs.csv", "--fast", "--pair", "b")
    assert (
        '"billing,login"'
        in run("predict", "tags.tellwhich", "--say", " ".join(CUES["login"][:3] + CUES["billing"][:3])).stdout
    )
    assert ",same," in run("predict", "pairs.tellwhich", "--say", pairs.texts[0], "--say", pairs.texts[0]).stdout
    new = paraphrases(100, seed=1)
    write_csv("new.csv", list(zip(new.texts, new.inputs.pairs, new.labels, strict=True)), read_csv("pairs.csv")[0])
    assert json.loads(run("evaluate", "pairs.tellwhich", "new.csv", "--json").stdout)["accuracy"] > 0.95


def test_the_picked_rows_to_label_are_unsure_ones(here, model, model_file):
    data = topics(500, seed=1)
    run("predict", model_file, write_csv("n.csv", data), "--to-label", 10, "-o", "o.csv")
    ceiling = sorted(found.confidence for found in model.classify(data.texts))[50]
    picked = [row for row in read_csv("o.csv") if row["label_origin"] == "picked"]
    assert [float(row["confidence"]) <= ceiling for row in picked] == [True] * 5


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("train t.csv -o t.csv", "also an input"),
        ("train t.csv -o nowhere/m", "folder"),
        ("train missing.csv", "No such file"),
        ("train t.csv --label nope", "'text', 'label'"),
        ("train t.csv --family bert", "'finetune'"),
        ("train t.csv --budget 0", "above zero"),
        ("predict MODEL t.csv -o link.csv", "also an input"),
        ("predict MODEL t.csv -o o.doc", ".xlsx"),
        ("predict MODEL t.csv --precision 95", "0.95"),
        ("predict t.csv --say hello", "not a tellwhich model"),
        ("evaluate MODEL t.csv --report t.csv", "also an input"),
        ("serve MODEL --host 0.0.0.0", "TELLWHICH_API_KEY"),
    ],
)
def test_a_mistake_exits_with_two_and_harms_nothing(here, model_file, arguments, words):
    before = Path(write_csv("t.csv", topics(30))).read_bytes()
    Path("link.csv").symlink_to("t.csv")
    assert words in run(*arguments.replace("MODEL", str(model_file)).split(), status=2).stderr
    assert (Path("t.csv").read_bytes(), sorted(path.name for path in here.iterdir())) == (before, ["link.csv", "t.csv"])


def test_an_endless_pipe_streams_and_a_closed_one_ends_quietly(model_file):
    endless = subprocess.Popen(
        [sys.executable, "-c", f"while True: print({LOGIN!r})"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    )
    process = subprocess.Popen(
        command("predict", model_file, "-"), stdin=endless.stdout, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    endless.stdout.close()
    try:
        assert b",login," in [process.stdout.readline() for _ in range(2)][1]
        process.stdout.close()
        assert (process.wait(60), process.stderr.read()) == (0, b"")
    finally:
        process.kill()
        endless.kill()


def test_help_and_plain_training_import_nothing_heavy(here):
    def imported(*arguments):
        lines = run(*arguments, env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}).stderr.splitlines()
        return {line.rpartition("|")[2].strip() for line in lines}

    assert not {"numpy", "numba"} & imported("--help")
    assert {"numba", "dask", "distributed", "torch"} & imported("train", write_csv("t.csv", topics(60))) == {"numba"}


def test_a_missing_extra_is_named_with_its_command(here):
    script = "import sys; sys.modules['xgboost'] = None; from tellwhich.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", script, "train", write_csv("t.csv", topics(60)), "--family", "gbdt"],
        capture_output=True,
        text=True,
    )
    assert (done.returncode, 'pip install ".[gbdt]"' in done.stderr) == (2, True)
