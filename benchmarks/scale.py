"""Time whole commands on large files, from file to file, beside the `fasttext` program.

Short rows are generated: twelve words each, sorted by label, from a vocabulary that keeps growing. Long ones are
sentences of one class, drawn from a data set and joined to the lengths of its texts.
"""

import argparse
import csv
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from tellwhich.base.threads import thread_count

GENERATED_ROWS = 50_000  # At a time.
CHECKED_ROWS = 200
FASTTEXT_SETTINGS = ["-wordNgrams", 2, "-dim", 10, "-epoch", 5, "-verbose", 0]
READ_ONLY = "import sys, pyarrow.csv; pyarrow.csv.read_csv(sys.argv[1])"


def short_rows(count):
    chance = np.random.default_rng(0)
    for start in range(0, count, GENERATED_ROWS):
        label = start * 4 // count
        # Zipf's law has no last word, so the vocabulary keeps growing.
        words = chance.zipf(1.25, (GENERATED_ROWS, 9)).tolist()
        cues = chance.zipf(1.3, (GENERATED_ROWS, 3)) * 4
        cues += np.where(chance.random(cues.shape) < 0.7, label, chance.integers(4, size=cues.shape))
        for own_words, own_cues in zip(words, cues.tolist(), strict=True):
            yield ("w%x " * 9 + "c%x c%x c%x") % (*own_words, *own_cues), f"class{label}"


def long_rows(folder, size_bytes):
    rows = [row for path in sorted(folder.glob("*.parquet")) for row in pq.read_table(path).to_pylist()]
    sentences = {}
    for row in rows:
        sentences.setdefault(row["label"], []).extend(re.split(r"(?<=[.!?]) ", row["text"]))
    chance = random.Random(0)
    while size_bytes > 0:
        like = chance.choice(rows)
        count = len(re.split(r"(?<=[.!?]) ", like["text"]))
        text = " ".join(chance.choices(sentences[like["label"]], k=count))
        size_bytes -= len(text)
        yield text, like["label"]


def write_files(rows, folder, with_fasttext):
    """fastText gets its texts cleaned, and its training rows shuffled. Neither is timed."""
    cleaned = []
    with (folder / "data.csv").open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["text", "label"])
        for text, label in rows:
            writer.writerow([text, label])
            if with_fasttext:
                cleaned.append(f"__label__{label} " + " ".join(re.findall(r"\w+|[^\w\s]", text.lower())) + "\n")
    random.Random(0).shuffle(cleaned)
    (folder / "data.txt").write_text("".join(cleaned))


def write_file_to_count(folder):
    """It has the same texts in ten teams, with a label for a random few."""
    table, chance = pyarrow.csv.read_csv(folder / "data.csv"), np.random.default_rng(0)
    is_checked = chance.random(len(table)) < CHECKED_ROWS / len(table)
    labels = pc.if_else(is_checked, table["label"], None)
    columns = {"text": table["text"], "label": labels, "team": chance.integers(10, size=len(table))}
    pyarrow.csv.write_csv(pyarrow.table(columns), folder / "some-checked.csv")


def measured(command, printed=os.devnull):
    """Return the seconds and the peak gigabytes, which GNU time takes without counting this process's own."""
    with Path(printed).open("w") as output:
        started = time.perf_counter()
        timed = ["time", "-f", "%M", *map(str, command)]
        done = subprocess.run(timed, stdout=output, stderr=subprocess.PIPE, text=True, check=True)
    return time.perf_counter() - started, int(done.stderr.split()[-1]) / 2**20


def compare(folder, with_fasttext, rounds):
    data, model, ours = folder / "data.csv", folder / "model.tellwhich", [sys.executable, "-m", "tellwhich"]
    commands = {
        "tellwhich train": [*ours, "train", data, "--fast", "--no-report", "-o", model],
        "tellwhich predict": [*ours, "predict", model, data, "-o", folder / "out.csv"],
        "tellwhich count": [*ours, "count", model, folder / "some-checked.csv", "--by", "team"],
        "tellwhich predict, of that file": [
            *ours,
            "predict",
            model,
            folder / "some-checked.csv",
            "-o",
            folder / "out.csv",
        ],
    }
    if with_fasttext:
        files = ["-input", folder / "data.txt", "-output", folder / "fasttext"]
        commands["fasttext train"] = ["fasttext", "supervised", *files, *FASTTEXT_SETTINGS, "-thread", thread_count()]
        commands["fasttext predict"] = ["fasttext", "predict", folder / "fasttext.bin", folder / "data.txt"]
        commands["Arrow, only reading"] = [sys.executable, "-c", READ_ONLY, data]
    found = [{name: measured(own, folder / "printed") for name, own in commands.items()} for _ in range(rounds)]
    for name in commands:
        seconds, gigabytes = zip(*(figures[name] for figures in found), strict=True)
        print(f"  {name}: {statistics.median(seconds):.2f} s, {max(gigabytes):.2f} GB", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="*", type=int, default=[10**6], help="Numbers of short rows.")
    parser.add_argument("--long", type=Path, metavar="FOLDER", help="A data set, such as imdb, to make long rows from.")
    parser.add_argument("--megabytes", type=int, default=200, help="Of long rows.")
    parser.add_argument("--rounds", type=int, default=3, help="The commands take turns, and the median is given.")
    parser.add_argument("--alone", action="store_true", help="Leave fastText out.")
    given = parser.parse_args()
    cases = {f"{count:,} short rows": short_rows(count) for count in given.rows}
    if given.long:
        cases["long rows"] = long_rows(given.long, given.megabytes * 10**6)
    for title, rows in cases.items():
        with tempfile.TemporaryDirectory() as scratch:
            write_files(rows, Path(scratch), not given.alone)
            write_file_to_count(Path(scratch))
            print(f"{title}, {Path(scratch, 'data.csv').stat().st_size / 1e6:.0f} MB:")
            compare(Path(scratch), not given.alone, given.rounds)
