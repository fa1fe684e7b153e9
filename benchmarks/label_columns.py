"""One model for two label columns, beside a model for each: the time of the whole command, and the accuracy."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from few_labels import remember_embeddings

import tellwhich

COLUMNS = ["outer", "inner"]
SUBJECTS = ("top_up", "transfer", "withdrawal", "payment", "exchange", "card", "verify", "pin")
TRAINING_ROWS, TEST_ROWS, KEPT_CHARACTERS = 3000, 2000, 500


def splits(folder, outer_of):
    for name, rows in (("train", TRAINING_ROWS), ("test", TEST_ROWS)):
        table = pd.read_parquet(folder / f"{name}.parquet").sample(rows, random_state=0)
        columns = {"text": table["text"].str[:KEPT_CHARACTERS], "outer": table["label"].map(outer_of)}
        yield pd.DataFrame({**columns, "inner": table["label"]})


def subject_of(intent):
    return next((subject for subject in SUBJECTS if subject in intent.lower().replace(" ", "_")), "other")


def complaints(path):
    names = {"Consumer complaint narrative": "text", "Product": "outer", "Issue": "inner"}
    table = pd.read_csv(path)[list(names)].dropna().rename(columns=names).sample(frac=1, random_state=0)
    return table[: len(table) * 2 // 3], table[len(table) * 2 // 3 :]


def measured(training, test, columns, options):
    """Return the seconds, and the accuracy in each column. No run is helped by the cache."""
    with tempfile.TemporaryDirectory() as scratch:
        data, path = Path(scratch, "data.csv"), Path(scratch, "data.tellwhich")
        training[["text", *columns]].to_csv(data, index=False)
        labels = [word for name in columns for word in ("--label", name)]
        started = time.perf_counter()
        command = [sys.executable, "-m", "tellwhich", "train", data, *labels, "-o", path, "--no-cache", *options]
        subprocess.run(command, check=True, capture_output=True)
        seconds = time.perf_counter() - started
        said = pd.DataFrame(tellwhich.load(path).predict(test["text"]), columns=columns)
    return seconds, [np.mean(said[name].to_numpy() == test[name].to_numpy()) for name in columns]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, help="a folder with banking77 and newsgroups20")
    parser.add_argument("complaints", type=Path, help="an export of the Consumer Complaint Database")
    parser.add_argument("--fast", action="store_true")
    parser.add_argument("--only", nargs="+", metavar="TASK")
    arguments = parser.parse_args()
    remember_embeddings()
    tasks = {
        "complaints": complaints(arguments.complaints),
        "banking77": splits(arguments.sets / "banking77", subject_of),
        "newsgroups20": splits(arguments.sets / "newsgroups20", lambda group: group.split(".")[0]),
    }
    for name in arguments.only or tasks:
        training, test = tasks[name]
        for columns in (COLUMNS[:1], COLUMNS[1:], COLUMNS):
            seconds, accuracies = measured(training, test, columns, ["--fast"] * arguments.fast)
            print(
                f"{name}, {' and '.join(columns)}: {seconds:.1f} s,", *(f"{own:.1%}" for own in accuracies), flush=True
            )


if __name__ == "__main__":
    main()
