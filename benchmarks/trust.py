"""Check the default model's promises on public data: its estimate, calibration, review marks and suspects."""

import argparse
import random
from pathlib import Path

import numpy as np

import tellwhich
from tellwhich.features.ngrams.words import words as split


def read(folder, name):
    return (tellwhich.read(folder / name / f"{part}.parquet") for part in ("train", "test"))


def promises(folder, name):
    train, test = read(folder, name)
    model = tellwhich.train(train)
    found = model.classify(test.texts, precision=0.95)
    right = np.array([own.label for own in found]) == test.labels
    kept, confidence = ~np.array([own.review for own in found]), np.array([own.confidence for own in found])
    gaps = np.bincount(np.minimum(9, (10 * confidence).astype(int)), confidence - right)
    print(f"{name}: estimate {model.estimate.value:.1%}, test {right.mean():.1%}, ", end="")
    print(f"calibration error {np.abs(gaps).sum() / len(test):.3f}; ", end="")
    print(f"at 0.95, {kept.mean():.1%} automated and {right[kept].mean():.1%} right")
    chance, drops = random.Random(0), []
    for text in chance.sample(test.texts, 60):
        own, words = model.classify(text, explain=True), split(text)
        named = [word for word, _ in own.explanation.supporting[:3]]
        without = [" ".join(w for w in words if w not in gone) for gone in (named, chance.sample(words, len(named)))]
        drops.append(own.confidence - model.predict_proba(without)[:, model.labels.index(own.label)])
    print("  confidence lost without the three named words, and without three others:", np.mean(drops, axis=0).round(3))


def out_of_scope(folder):
    train, test = read(folder, "clinc150")
    inside = train.take([row for row, label in enumerate(train.labels) if label != "oos"])
    model = tellwhich.train(tellwhich.Dataset(inside.texts, inside.labels))
    marked, outside = (
        np.array([own.review for own in model.classify(test.texts, precision=0.98)]),
        np.array(test.labels) == "oos",
    )
    print(f"clinc150: at 0.98, marked {marked[outside].mean():.1%} of oos and {marked[~outside].mean():.1%} of others")


def changed_labels(folder):
    (train, _), chance = read(folder, "ag_news"), random.Random(0)
    changed, labels = set(chance.sample(range(len(train)), len(train) // 20)), list(train.labels)
    for row in changed:
        labels[row] = chance.choice([label for label in train.classes if label != labels[row]])
    found = tellwhich.find_suspects(tellwhich.train(tellwhich.Dataset(train.texts, labels)))
    print(
        f"ag_news: {np.mean([own['row'] - 1 in changed for own in found[:500]]):.1%} of 500 top suspects were changed"
    )


def other_tasks(folder, name):
    train, test = read(folder, name)
    found = tellwhich.evaluate(tellwhich.train(train), test).to_dict()
    print(name, {key: round(found[key], 3) for key in ("accuracy", "micro_f1", "macro_f1") if key in found})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    checks = ["subj", "ag_news", "banking77", "oos", "suspects", "mrpc", "reuters90", "goemotions", "langid75"]
    parser.add_argument("checks", nargs="*", default=checks)
    given = parser.parse_args()
    for check in given.checks:
        if check in ("oos", "suspects"):
            (out_of_scope if check == "oos" else changed_labels)(given.folder)
        else:
            (promises if check in checks[:3] else other_tasks)(given.folder, check)
