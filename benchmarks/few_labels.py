"""Accuracy from eight examples a class, and the well-known DistilBERT walkthrough."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

import tellwhich
from tellwhich.features.encoder.checkpoint import ENGLISH

SCRATCH = tempfile.TemporaryDirectory()


def draw(data, seed):
    order = np.random.default_rng(seed).permutation(len(data))
    return data.take([row for label in data.classes for row in order[np.array(data.labels)[order] == label][:8]])


def with_tellwhich(data):
    model = tellwhich.train(data, cache=False)
    return lambda parts: [label for part in parts for label in model.predict(part)]


def with_setfit(data):
    """The same encoder, and SetFit's default of one epoch over all pairs, capped at 200 steps."""
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    model, texts = SetFitModel.from_pretrained(ENGLISH), [f"query: {text}" for text in data.texts]
    pairs = len(data) * (len(data) - 8)
    settings = TrainingArguments(
        max_steps=200 if pairs > 3200 else -1, save_strategy="no", report_to="none", output_dir=SCRATCH.name
    )
    Trainer(model, settings, Dataset.from_dict({"text": texts, "label": data.labels})).train()
    return lambda parts: list(model.predict([f"query: {text}" for part in parts for text in part.texts]))


def few(folder, name, trainer, draws, test_rows):
    train, test = (tellwhich.read(folder / name / f"{part}.parquet") for part in ("train", "test"))
    test = test.take(np.random.default_rng(0).permutation(len(test))[:test_rows])
    # The same Inputs serve every draw, so that tellwhich embeds the test rows once.
    parts = [test.inputs.take(range(start, min(start + 2000, len(test)))) for start in range(0, len(test), 2000)]
    scores, seconds = [], []
    for seed in range(draws):
        started = time.perf_counter()
        predict = trainer(draw(train, seed))
        seconds.append(time.perf_counter() - started)
        scores.append(np.mean(np.array(predict(parts)) == test.labels))
    print(f"{name}: {np.mean(scores):.1%} from {np.round(scores, 3)}, {np.mean(seconds):.1f} s each", flush=True)


def walkthrough(path):
    data, scores = tellwhich.read(path).take(range(2000)), []
    for seed in range(5):
        order = np.random.default_rng(seed).permutation(2000)
        settings = {"pooling": "cls", "head": "logistic"}
        model = tellwhich.train(
            data.take(order[:1500]), family="encoder", encoder="distilbert/distilbert-base-uncased", settings=settings
        )
        scores.append(tellwhich.evaluate(model, data.take(order[1500:])).to_dict()["accuracy"])
    print(f"walkthrough: {np.mean(scores):.1%} from {np.round(scores, 3)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sets", nargs="*", default=["ag_news", "banking77"])
    parser.add_argument("--setfit", action="store_true", help="Run SetFit instead.")
    parser.add_argument("--draws", type=int, default=5)
    parser.add_argument("--test-rows", type=int)
    parser.add_argument("--walkthrough", type=Path, metavar="SST2_TSV")
    given = parser.parse_args()
    for own in given.sets:
        few(given.folder, own, with_setfit if given.setfit else with_tellwhich, given.draws, given.test_rows)
    if given.walkthrough:
        walkthrough(given.walkthrough)
