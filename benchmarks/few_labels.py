"""Accuracy from class names alone, from a few labels, from labels that --to-label chose, and from guesses."""

import argparse
import contextlib
import csv
import io
import itertools
import json
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from class_names import SPELLED_OUT

SETS = ["sst2", "trec", "banking77", "tweet_emotion", "ag_news", "bbc_news", "imdb", "newsgroups20", "sms_spam"]
# A set's texts are a sample of its training split, of at most so many rows and so many words in their openings.
MOST_ROWS, MOST_WORDS, OPENING_WORDS = 4000, 350_000, 200
TEST_ROWS = 1000
PER_CLASS = 8
FIRST_ROWS, SHEETS, SHEET_ROWS = 50, 2, 75
RANDOM_ROWS = 400
CHECKED_ROWS, PICKED_ROWS, GUESSES_WRONG = 100, 100, 0.25


@dataclass(frozen=True)
class Task:
    texts: list[str]
    labels: list[str]
    test_texts: list[str]
    test_labels: list[str]

    @property
    def classes(self):
        return sorted(set(self.labels))


def shuffled_rows(path):
    rows = pq.read_table(path).to_pylist()
    order = np.random.default_rng(0).permutation(len(rows))
    return [(rows[place]["text"], SPELLED_OUT.get(rows[place]["label"], rows[place]["label"])) for place in order]


def task_of(folder, held_out):
    """The last fifth of the training split is never learned from. With `held_out`, it stands in for the test split."""
    rows = shuffled_rows(folder / "train.parquet")
    cut = len(rows) * 4 // 5
    test = rows[cut:] if held_out else shuffled_rows(folder / "test.parquet")
    words = np.cumsum([min(len(text.split()), OPENING_WORDS) for text, _ in rows[:cut]])
    size = min(MOST_ROWS, int(np.searchsorted(words, MOST_WORDS)))
    return Task(*map(list, zip(*rows[:size], strict=True)), *map(list, zip(*test[:TEST_ROWS], strict=True)))


def some_of_each_class(task, seed):
    order = np.random.default_rng(seed).permutation(len(task.texts))
    labels = np.array(task.labels)[order]
    return np.concatenate([order[labels == label][:PER_CLASS] for label in task.classes])


def train(task, labelled, with_pool=True):
    import tellwhich

    if not with_pool:
        data = tellwhich.Dataset([task.texts[row] for row in labelled], [task.labels[row] for row in labelled])
        return tellwhich.train(data)
    known = set(labelled)
    labels = [label if row in known else None for row, label in enumerate(task.labels)]
    return tellwhich.train(tellwhich.Dataset(task.texts, labels), classes=task.classes)


def from_names(task, seed):
    """No label is drawn, so every draw would be the same, and only one is made."""
    return train(task, [])


def from_few(task, seed):
    return train(task, some_of_each_class(task, seed))


def from_few_alone(task, seed):
    return train(task, some_of_each_class(task, seed), with_pool=False)


def random_rows(task, seed, count):
    return np.random.default_rng(seed).permutation(len(task.texts))[:count]


def from_200_random(task, seed):
    return train(task, random_rows(task, seed, RANDOM_ROWS // 2))


def from_400_random(task, seed):
    return train(task, random_rows(task, seed, RANDOM_ROWS))


def from_400_random_alone(task, seed):
    return train(task, random_rows(task, seed, RANDOM_ROWS), with_pool=False)


def from_sheets(task, seed):
    """Go round as a user would. The first labels are of random rows, and --to-label chooses the others."""
    import tellwhich
    from tellwhich.cli import cli

    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        first = set(random_rows(task, seed, FIRST_ROWS).tolist())
        rows = enumerate(zip(task.texts, task.labels, strict=True))
        write_rows("texts.csv", [{"id": n, "text": text, "label": label * (n in first)} for n, (text, label) in rows])
        files = ["texts.csv"]
        for number in range(SHEETS):
            tellwhich.train(files, classes=task.classes).save("model.tellwhich")
            files.append(f"sheet-{number}.csv")
            with contextlib.redirect_stderr(io.StringIO()):
                asking = ["predict", "model.tellwhich", "texts.csv", "--to-label", str(SHEET_ROWS), "-o", files[-1]]
                cli.main(asking, standalone_mode=False)
            with Path(files[-1]).open(encoding="utf-8-sig", newline="") as file:
                asked = list(csv.DictReader(file))
            write_rows(files[-1], [row | {"label": task.labels[int(row["id"])]} for row in asked])
        return tellwhich.train(files, classes=task.classes)


def write_rows(path, rows):
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def from_guesses(task, seed):
    """A made-up tool takes a quarter of the texts for the next class. A person checks some at random, and some errors.

    Only n-grams learn, since this is a test of the interval.
    """
    import tellwhich

    chance = np.random.default_rng(seed)
    following = dict(zip(task.classes, task.classes[1:] + task.classes[:1], strict=True))
    is_wrong = chance.random(len(task.texts)) < GUESSES_WRONG
    labels = [following[label] if wrong else label for label, wrong in zip(task.labels, is_wrong, strict=True)]
    origins = ["guessed"] * len(labels)
    order = chance.permutation(len(labels))
    drawn, others = order[:CHECKED_ROWS], order[CHECKED_ROWS:]
    for rows, origin in ((drawn, "random"), (others[is_wrong[others]][:PICKED_ROWS], "picked")):
        for row in rows:
            labels[row], origins[row] = task.labels[row], origin
    return tellwhich.train(tellwhich.Dataset(task.texts, labels, origins=origins), fast=True)


class SetFit:
    """tellwhich's first encoder, with SetFit's default of one epoch over all pairs, capped at 200 steps."""

    estimate = None

    def __init__(self, task, seed):
        from datasets import Dataset
        from setfit import SetFitModel, Trainer, TrainingArguments

        rows = some_of_each_class(task, seed)
        texts = [f"query: {task.texts[row]}" for row in rows]
        self.model = SetFitModel.from_pretrained("intfloat/e5-small-v2")
        self.model.model_body.max_seq_length = 256
        steps = 200 if len(rows) * (len(rows) - PER_CLASS) > 3200 else -1
        with tempfile.TemporaryDirectory() as scratch:
            settings = TrainingArguments(max_steps=steps, save_strategy="no", report_to="none", output_dir=scratch)
            data = Dataset.from_dict({"text": texts, "label": [task.labels[row] for row in rows]})
            Trainer(self.model, settings, data).train()

    def predict(self, texts):
        return list(self.model.predict([f"query: {text}" for text in texts]))


WAYS = {
    "names": from_names,
    "8": from_few,
    "8-alone": from_few_alone,
    "200-chosen": from_sheets,
    "200-random": from_200_random,
    "400-random": from_400_random,
    "400-alone": from_400_random_alone,
    "guesses": from_guesses,
    "setfit": SetFit,
}


def remember_embeddings():
    """Have prediction use the cache that training does, so that each test text is embedded once for all the models."""
    from tellwhich.features.encoder.embedding_cache import run_cached
    from tellwhich.features.encoder.frozen import Encoder

    def embed(self, texts, max_tokens):
        return run_cached(self, self.subwords.tokens(list(texts), max_tokens))

    Encoder.embed = embed


def measure(name, task, way, seed):
    started = time.perf_counter()
    model = WAYS[way](task, seed)
    seconds = time.perf_counter() - started
    accuracy = float(np.mean(np.array(model.predict(task.test_texts)) == task.test_labels))
    result = {"set": name, "way": way, "draw": seed, "accuracy": accuracy, "seconds": seconds}
    if way == "names":
        result["confidence"] = float(model.predict_proba(task.test_texts).max(axis=1).mean())
    if model.estimate:
        import tellwhich

        estimate = model.estimate
        on_test = tellwhich.score(task.test_labels, model.predict(task.test_texts)).scorecard.outcome
        result |= {"low": estimate.low, "high": estimate.high, "score": on_test.measure(estimate.metric)}
        result |= {"estimate": estimate.value, "scored_rows": model.record.scored_rows}
    return result


def summarise(results):
    from tellwhich.evaluation.intervals import wilson

    sets, ways = (list(dict.fromkeys(result[key] for result in results)) for key in ("set", "way"))
    print("| set | " + " | ".join(ways) + " |")

    def mean(name, way):
        own = [result["accuracy"] for result in results if (result["set"], result["way"]) == (name, way)]
        return 100 * np.mean(own) if own else np.nan

    for name in sets:
        print(f"| {name} | " + " | ".join(f"{mean(name, way):.1f}" for way in ways) + " |")
    print("| mean | " + " | ".join(f"{np.mean([mean(name, way) for name in sets]):.1f}" for way in ways) + " |")
    for way in ways:
        if own := [result for result in results if result["way"] == way and "low" in result]:
            covered = sum(result["low"] <= result["score"] <= result["high"] for result in own)
            plain = [np.ptp(wilson(result["estimate"], result["scored_rows"])) for result in own]
            width = np.mean([result["high"] - result["low"] for result in own]) / np.mean(plain)
            print(f"{way}: {covered} of {len(own)} intervals cover, at {width:.2f} of Wilson's width")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sets", nargs="*", default=SETS)
    parser.add_argument("--ways", nargs="*", default=[way for way in WAYS if way != "setfit"], choices=WAYS)
    parser.add_argument("--draws", type=int, default=5)
    parser.add_argument("--held-out", action="store_true", help="Score on training rows, as any tuning must.")
    parser.add_argument("--results", type=Path, help="Keep each result in this file, and skip those that it has.")
    given = parser.parse_args()
    if given.ways != ["setfit"]:
        remember_embeddings()
    has_results = given.results and given.results.exists()
    results = list(map(json.loads, given.results.read_text().splitlines())) if has_results else []
    done = {(result["set"], result["way"], result["draw"]) for result in results}
    for name in given.sets:
        task = task_of(given.folder / name, given.held_out)
        for way, seed in itertools.product(given.ways, range(given.draws)):
            if (name, way, seed) not in done and (way != "names" or seed == 0):
                results.append(measure(name, task, way, seed))
                print(json.dumps(results[-1]), flush=True)
                if given.results:
                    given.results.write_text("".join(f"{json.dumps(result)}\n" for result in results))
    summarise(results)


if __name__ == "__main__":
    main()
