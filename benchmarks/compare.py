"""Run tellwhich and its peers side by side on a folder of data sets, each NAME/train.parquet and NAME/test.parquet.

Every run has a process of its own, warmed up on a few rows. Results gather in --out, and a rerun replaces only those
that it makes again.
"""

import argparse
import json
import multiprocessing
import os
import resource
import statistics
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pyarrow.parquet as pq
from scipy.stats import binomtest

from tools import TOOLS

SUITE = "sst2 trec banking77 tweet_emotion subj bbc_news yelp5 zh_waimai es_tweet_sentiment ag_news newsgroups20 imdb"
QUICK_SECONDS = 1.0  # What takes less is repeated until it adds up to this, and the median is kept.
BUDGETS = ("tellwhich-30s", "tellwhich", "tellwhich-600s")  # The plot joins them with a line.
PLOT_LABELS = {
    "tellwhich-30s": "--budget 30",
    "tellwhich-600s": "--budget 600",
    "tellwhich-ngrams": "tellwhich, offline",
    "tellwhich-fast": "tellwhich --fast",
}
OUR_COLOUR, PEERS_COLOUR = "#2458c5", "#8a919c"


def timed(function):
    timings = []
    while sum(timings) < QUICK_SECONDS:
        started = time.perf_counter()
        result = function()
        timings.append(time.perf_counter() - started)
    return result, statistics.median(timings)


def split(folder, name):
    table = pq.read_table(folder / f"{name}.parquet")
    return table["text"].to_pylist(), list(map(str, table["label"].to_pylist()))


def measure(name, folder):
    warnings.simplefilter("ignore")
    (texts, labels), (test_texts, truth) = split(folder, "train"), split(folder, "test")
    with tempfile.TemporaryDirectory() as scratch:
        if name.startswith("tellwhich"):
            warm = TOOLS["tellwhich-fast"](Path(scratch))
            warm.train([f"text number {1000 + row} of {chr(0x4E00 + row)}" for row in range(40)], ["odd", "even"] * 20)
            warm.predict(texts[:9]), warm.predict_one(texts[0])
        tool = TOOLS[name](Path(scratch))
        prepared = tool.prepare(texts)
        if hasattr(tool, "before_training"):
            tool.before_training(prepared, labels)
        _, training = timed(lambda: tool.train(prepared, labels))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        rows = np.random.default_rng(0).permutation(len(truth))[: tool.test_rows].tolist()
        test = tool.prepare([test_texts[row] for row in rows])
        tool.predict(test[:20])
        said, predicting = timed(lambda: tool.predict(test))
        singles = [test_texts[row] for row in rows[: 100 if predicting / len(rows) > 1e-4 else 500]]
        _, single = timed(lambda: [tool.predict_one(text) for text in singles])
        right = [label == truth[row] for label, row in zip(said, rows, strict=True)]
        estimate = getattr(tool.model, "estimate", None)
        return {
            "accuracy": 100 * float(np.mean(right)),
            "estimate": estimate and 100 * estimate.value,
            "summary": estimate and tool.model.summary(),
            "training_seconds": training,
            "texts_per_second": len(rows) / predicting,
            "single_microseconds": 1e6 * single / len(singles),
            "peak_megabytes": peak,
            "model_megabytes": tool.size_bytes() / 1e6,
            "right": "".join(map(str, map(int, right))),  # In the same shuffled order for every tool.
        }


def paired_p_value(first, second):
    pairs = list(zip(first["right"], second["right"], strict=False))
    wins, losses = pairs.count(("1", "0")), pairs.count(("0", "1"))
    return wins - losses, binomtest(wins, wins + losses).pvalue if wins + losses else 1.0


def table(head, rows):
    lines = [head, ["---"] * len(head), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines) + "\n"


def report(results, sets):
    tools = [name for name in TOOLS if any(own in results.get(name, {}) for own in sets)]
    rows = [[own, *(f"{results[t][own]['accuracy']:.1f}" if own in results[t] else "-" for t in tools)] for own in sets]
    whole = [name for name in tools if all(own in results[name] for own in sets)]
    means = [f"{np.mean([results[t][own]['accuracy'] for own in sets]):.2f}" if t in whole else "-" for t in tools]
    print(table(["accuracy", *tools], [*rows, ["mean", *means]]))
    costs = ["training_seconds", "texts_per_second", "single_microseconds", "peak_megabytes", "model_megabytes"]
    typical = {t: [statistics.geometric_mean(results[t][own][cost] for own in sets) for cost in costs] for t in whole}
    rows = [[name, *(f"{float(f'{value:.3g}'):,g}" for value in values)] for name, values in typical.items()]
    print(table(["geometric mean", *(cost.replace("_", " ") for cost in costs)], rows))
    for own, ours in results.get("tellwhich", {}).items():
        for name in (name for name in tools if own in results[name] and own in sets):
            lead, p_value = paired_p_value(ours, results[name][own])
            if lead < 0:
                print(f"On {own}, {name} is right on {-lead} more rows than tellwhich (p = {p_value:.2g}).")


def plot(results, sets, path):
    import matplotlib.pyplot as plt

    points = {
        name: (
            statistics.geometric_mean(results[name][own]["training_seconds"] for own in sets),
            np.mean([results[name][own]["accuracy"] for own in sets]),
        )
        for name in TOOLS
        if all(own in results.get(name, {}) for own in sets)
    }
    figure, axes = plt.subplots(figsize=(7, 4), layout="constrained")
    axes.plot(*zip(*(points[name] for name in BUDGETS if name in points), strict=True), color=OUR_COLOUR)
    for name, point in points.items():
        axes.scatter(*point, s=50, color=OUR_COLOUR if name.startswith("tellwhich") else PEERS_COLOUR)
        label = PLOT_LABELS.get(name, name)
        if name in BUDGETS[:-1]:  # The line is on their right.
            axes.annotate(label, point, xytext=(4, 7), textcoords="offset points", ha="right")
        else:
            axes.annotate(label, point, xytext=(7, -3), textcoords="offset points")
    axes.set(xscale="log", xlabel="training seconds (geometric mean)", ylabel="mean test accuracy, %")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.margins(0.15)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sets", nargs="+", help="By default the suite's sets, or else all in the folder.")
    parser.add_argument(
        "--tools", nargs="*", choices=TOOLS, default=["tellwhich", "tellwhich-fast", "fasttext", "scikit-learn"]
    )
    parser.add_argument("--out", type=Path, default=Path("benchmark.json"))
    parser.add_argument("--plot", type=Path, help="Draw accuracy against training time in this file.")
    given = parser.parse_args()
    present = sorted(path.parent.name for path in given.folder.glob("*/train.parquet"))
    sets = given.sets or [name for name in SUITE.split() if name in present] or present
    results = json.loads(given.out.read_text()) if given.out.exists() else {}
    for own in sets:
        for name in given.tools:
            environment = patch.dict(os.environ, TOOLS[name].environment)
            with environment, ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                found = results.setdefault(name, {})[own] = process.submit(measure, name, given.folder / own).result()
            print(
                own,
                name,
                {key: round(value, 3) for key, value in found.items() if isinstance(value, float)},
                flush=True,
            )
            given.out.write_text(json.dumps(results))
    report(results, sets)
    if given.plot:
        plot(results, sets, given.plot)
