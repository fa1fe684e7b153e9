"""How often `count`'s intervals hold, beside ppi_py's and QuaPy's; the review promise under shift; and drift alarms.

A model learns from some of a set's training split. The rest of that split is the population from which files are drawn.
"""

import argparse
import pickle
import warnings
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from few_labels import remember_embeddings

import tellwhich
from tellwhich.evaluation.intervals import wilson
from tellwhich.model.classifier import Model, saved_fields

SETS = ["sst2", "trec", "banking77", "tweet_emotion", "ag_news", "sms_spam", "subj", "bbc_news", "newsgroups20"]
TAGGED_SETS = ["goemotions", "reuters90"]
TRAINING_ROWS, POPULATION_ROWS, KEPT_CHARACTERS = 2000, 4000, 600
BUDGET_SECONDS = 60
FILE_ROWS, SHIFTED_ROWS, CHECKED_ROWS = 5000, 2000, 200
RARE_ONE_IN = 6  # For the review promise, every third class keeps only one training row in so many.
PRECISION = 0.95
BOOTSTRAP_ROUNDS = 100


@dataclass(frozen=True, eq=False, repr=False)
class Remembering(Model):
    """A model that answers each text of the population once, however many files it is drawn into."""

    known: object = field(kw_only=True)
    places: dict = field(kw_only=True)

    def predictions_for(self, batch):
        rows = [self.places[text] for text in batch.inputs.texts]
        found = self.known
        return replace(
            found,
            decided=found.decided[rows],
            probabilities=found.probabilities[rows],
            unfamiliar=found.unfamiliar[rows],
        )


@dataclass(frozen=True)
class Task:
    model: Remembering
    held_out: object  # The outcome that the model's estimate rests on.
    texts: np.ndarray
    labels: np.ndarray
    marks: np.ndarray  # A boolean for each text and class.

    def file(self, rows, checked=0, **columns):
        labels = [own if place < checked else None for place, own in enumerate(self.labels[rows].tolist())]
        return pa.table({"text": self.texts[rows].tolist(), **({"label": labels} if checked else {}), **columns})

    def counted(self, table):
        by_label = {own["label"]: own for own in tellwhich.count(self.model, table).shares}
        return np.array([[by_label[label][name] for label in self.model.labels] for name in ("share", "low", "high")])


def split(folder):
    table = pq.read_table(folder / "train.parquet")
    rows = [(text[:KEPT_CHARACTERS], label) for text, label in zip(*table.to_pydict().values(), strict=True)]
    rows = [rows[place] for place in np.random.default_rng(2).permutation(len(rows)) if rows[place][0].strip()]
    cut = min(TRAINING_ROWS, len(rows) // 2)
    return rows[:cut], rows[cut : cut + POPULATION_ROWS]


def task_of(training, population, **options):
    trained = tellwhich.train(tellwhich.Dataset(*zip(*training, strict=True)), **options)
    if trained.multi_label:
        population = [(text, [tag for tag in tags if tag in trained.labels]) for text, tags in population]
    else:
        population = [(text, label) for text, label in population if label in trained.labels]
    texts, labels = (np.fromiter(column, object) for column in zip(*population, strict=True))
    known = trained.predictions(trained.inputs(texts.tolist()))
    model = Remembering(**saved_fields(trained), known=known, places={text: row for row, text in enumerate(texts)})
    tags = labels if trained.multi_label else [[label] for label in labels]
    marks = np.array([[label in own for label in trained.labels] for own in tags])
    return Task(model, trained.run.blended.evidence[1], texts, labels, marks)


def kept_task(folder, scratch, with_rare_classes=False):
    path = scratch / f"{folder.name}{'-rare' * with_rare_classes}.pickle"
    if not path.exists():
        training, population = split(folder)
        if with_rare_classes:
            rare = sorted({label for _, label in training})[::3]
            training = [row for place, row in enumerate(training) if row[1] not in rare or place % RARE_ONE_IN == 0]
        path.write_bytes(pickle.dumps(task_of(training, population, budget=BUDGET_SECONDS)))
    return pickle.loads(path.read_bytes())


def holds(low, high, truth):
    return np.mean((low <= truth) & (truth <= high))


def against_checked_alone(low, high, truth, checked_marks):
    least, most = wilson(checked_marks.mean(axis=0), len(checked_marks))
    return holds(low, high, truth), np.mean(high - low) / np.mean(most - least)


def with_checked_rows(task, chance):
    from ppi_py import ppi_mean_ci

    rows = chance.integers(len(task.texts), size=FILE_ROWS)
    checked, others, truth = rows[:CHECKED_ROWS], rows[CHECKED_ROWS:], task.marks.mean(axis=0)
    _, low, high = task.counted(task.file(rows, CHECKED_ROWS))
    scores, marks = task.model.known.probabilities, task.marks[checked].astype(float)
    bounds = [ppi_mean_ci(marks[:, k], scores[checked, k], scores[others, k], alpha=0.05) for k in range(len(truth))]
    theirs = np.array(bounds).reshape(-1, 2).T.clip(0, 1)
    bare = wilson(given(task)[rows].mean(axis=0), FILE_ROWS)
    return (
        *against_checked_alone(low, high, truth, marks),
        *against_checked_alone(*theirs, truth, marks),
        holds(*bare, truth),
    )


def given(task):
    decided = task.model.known.decided
    return decided if decided.ndim == 2 else decided[:, None] == np.arange(len(task.model.labels))


def trained_on_checked_rows(folder, chance):
    """The model learns from just the file's checked rows."""
    _, population = split(folder)
    rows = chance.permutation(len(population))
    task = task_of([population[row] for row in rows[:CHECKED_ROWS]], [population[row] for row in rows])
    _, low, high = task.counted(task.file(np.arange(len(task.texts)), CHECKED_ROWS))
    # The file is the whole population here, so there is less to be unsure of than the intervals allow for.
    return against_checked_alone(low, high, task.marks.mean(axis=0), task.marks[:CHECKED_ROWS])


def shifted(task, chance, size):
    """Return rows drawn with any shares equally likely or, for tags, with three of them five times as likely."""
    sizes = task.marks.sum(axis=0)
    if task.model.multi_label:
        weights = 1 + 4 * task.marks[:, chance.choice(np.argsort(-sizes)[:10], 3, replace=False)].any(axis=1)
    else:
        weights = task.marks @ (chance.dirichlet(np.ones(len(sizes))) / sizes.clip(1))
    weights = weights / weights.sum()
    return chance.choice(len(weights), size, p=weights), weights @ task.marks


def quapy_shares(task, rows, chance):
    """PACC on the model's own held-out probabilities, with both those and the file drawn again for the interval."""
    from quapy.method.aggregative import PACC
    from sklearn.dummy import DummyClassifier

    held_out, scores = task.held_out, task.model.known.probabilities[rows]
    classifier = DummyClassifier().fit(np.zeros((held_out.classes, 1)), np.arange(held_out.classes))

    def estimate(record_rows, file_rows):
        method = PACC(classifier, fit_classifier=False, val_split=None, solver="exact-cc")
        method.aggregation_fit(held_out.probabilities[record_rows], held_out.truth[record_rows])
        return method.aggregate(scores[file_rows])

    sizes = len(held_out), len(rows)
    again = [estimate(*(chance.integers(size, size=size) for size in sizes)) for _ in range(BOOTSTRAP_ROUNDS)]
    return estimate(*map(np.arange, sizes)), *np.percentile(again, [2.5, 97.5], axis=0)


def with_shifted_shares(task, chance):
    rows, truth = shifted(task, chance, SHIFTED_ROWS)
    bare = given(task)[rows].mean(axis=0)
    ways = [task.counted(task.file(rows)), (bare, *wilson(bare, SHIFTED_ROWS))]
    ways.insert(1, np.full((3, len(truth)), np.nan) if task.model.multi_label else quapy_shares(task, rows, chance))
    return [
        own
        for share, low, high in ways
        for own in (holds(low, high, truth), np.mean(high - low), np.mean(abs(share - truth)))
    ]


def review_under_shift(task, chance):
    """One of the rare classes becomes half of the file. Return counts of the rows that pass, and of the right ones."""
    model, sizes = task.model, task.marks.sum(axis=0)
    counts = np.array([model.record.class_counts[label] for label in model.labels])
    shares = counts / counts.sum() / 2
    shares[chance.choice(np.argsort(counts)[: max(1, len(counts) // 3)])] += 0.5
    weights = task.marks @ (shares / sizes.clip(1))
    rows = chance.choice(len(weights), SHIFTED_ROWS, p=weights / weights.sum())
    found = model.classify(task.texts[rows].tolist(), precision=PRECISION)
    right = np.array([own.label for own in found], object) == task.labels[rows]
    passes = ~np.array([own.review for own in found])
    usual = model.automation(PRECISION).threshold or np.inf
    used_to_pass = np.array([own.confidence >= usual and not own.unfamiliar for own in found])
    return [own.mean() for rows in (passes, used_to_pass) for own in (rows, rows & right)]


def alarms(task, chance):
    """Say whether there is a drift notice for a plain file and for a shifted one, and a finding in random groups."""
    size = min(chance.choice([100, 500, 2000]), len(task.texts))
    groups = chance.choice(list("abcde"), size).tolist()
    plain = tellwhich.count(task.model, task.file(chance.permutation(len(task.texts))[:size], team=groups), by="team")
    moved = tellwhich.count(task.model, task.file(shifted(task, chance, size)[0]))
    return [bool(plain.to_dict()["drift"]), bool(moved.to_dict()["drift"]), bool(plain.to_dict()["changes"])]


PARTS = {
    "checked": ("covers, width | ppi_py: covers, width | bare count covers", with_checked_rows, 200),
    "shifted": ("covers, width, error | QuaPy: the same | bare count: the same", with_shifted_shares, 40),
    "review": ("pass, right | with the usual threshold: pass, right", review_under_shift, 30),
    "alarms": ("notices on plain files, on shifted ones, findings in random groups", alarms, 100),
    "trained": ("covers, width", trained_on_checked_rows, 5),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, help="a folder with NAME/train.parquet")
    parser.add_argument("scratch", type=Path, help="a folder in which to keep the models between runs")
    parser.add_argument("--only", nargs="+", default=SETS + TAGGED_SETS)
    parser.add_argument("--parts", nargs="+", default=list(PARTS), choices=PARTS)
    arguments = parser.parse_args()
    arguments.scratch.mkdir(exist_ok=True)
    warnings.simplefilter("ignore")
    remember_embeddings()
    for part in arguments.parts:
        heading, trial, trials = PARTS[part]
        print(f"{part}: {heading}", flush=True)
        by_set = []
        for name in arguments.only:
            if name in TAGGED_SETS and part in ("review", "trained"):
                continue
            folder, chance = arguments.sets / name, np.random.default_rng(0)
            subject = folder if part == "trained" else kept_task(folder, arguments.scratch, part == "review")
            means = np.mean([trial(subject, chance) for _ in range(trials)], axis=0)
            by_set += [means] * (name in SETS)
            print(shown(name, part, means), flush=True)
        if by_set:
            print(shown("single-label mean", part, np.mean(by_set, axis=0)), flush=True)


def shown(name, part, means):
    if part == "review":
        means = [means[0], means[1] / means[0], means[2], means[3] / means[2]]
    return f"  {name:18}" + "".join(f"{own:8.3f}" for own in means)


if __name__ == "__main__":
    main()
