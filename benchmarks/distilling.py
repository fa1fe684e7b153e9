"""How much of the gap between --fast and the default model --distil closes, from few labels and many texts."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from few_labels import remember_embeddings, shuffled_rows

import tellwhich

LABELLED_AND_UNLABELLED = {
    "ag_news": (1000, 20_000),
    "banking77": (770, 9000),
    "semeval17_sentiment": (1000, 15_000),
    "sst2": (1000, 5900),
}
TEST_ROWS = 3000
HELD_OUT_ROWS = 1500


def measure(folder, held_out):
    labelled, unlabelled = LABELLED_AND_UNLABELLED[folder.name]
    rows = shuffled_rows(folder / "train.parquet")
    if held_out:
        rows, test = rows[:-HELD_OUT_ROWS], rows[-HELD_OUT_ROWS:]
    else:
        test = shuffled_rows(folder / "test.parquet")[:TEST_ROWS]
    rows = rows[: labelled + unlabelled]
    labels = [label if place < labelled else None for place, (_, label) in enumerate(rows)]
    data = tellwhich.Dataset([text for text, _ in rows], labels)
    test_texts, test_labels = map(list, zip(*test, strict=True))

    scores, rates = {}, {}
    for name, options in {"student": {"distil": True}, "fast": {"fast": True}, "default": {}}.items():
        started = time.perf_counter()
        model = tellwhich.train(data, cache=held_out or name == "default", **options)
        seconds = time.perf_counter() - started
        scores[name] = np.mean(np.array(model.predict(test_texts)) == test_labels)
        line = f"{folder.name} {name}: {scores[name]:.1%} in {seconds:.0f} s; it expected {model.estimate}"
        if name != "default":
            rates[name] = texts_per_second(model, test_texts)
            line += f"; {megabytes(model):.1f} MB; {rates[name]:,.0f} texts a second; {model.record.notes[:1]}"
        print(line, flush=True)
    return (scores["student"] - scores["fast"]) / (scores["default"] - scores["fast"])


def texts_per_second(model, texts):
    timings = []
    for _ in range(5):
        started = time.perf_counter()
        model.predict(texts * 10)
        timings.append(time.perf_counter() - started)
    return 10 * len(texts) / min(timings)


def megabytes(model):
    with tempfile.TemporaryDirectory() as scratch:
        model.save(Path(scratch) / "model")
        return (Path(scratch) / "model").stat().st_size / 1e6


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sets", nargs="*", default=list(LABELLED_AND_UNLABELLED))
    parser.add_argument("--held-out", action="store_true", help="Score on training rows, and cache every embedding.")
    given = parser.parse_args()
    if given.held_out:
        remember_embeddings()
    closed = [measure(given.folder / name, given.held_out) for name in given.sets]
    print(f"gap closed: {np.round(closed, 2)}, mean {np.mean(closed):.0%}")
