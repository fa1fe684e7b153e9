"""How often 95% intervals cover a known truth, and how often two equally good models are called different.

Rows are made up, so the truth is a model's accuracy on very many new and unrelated ones. Each text holds cues in two
dialects. Two models that each learned one dialect from the same rows are equally good, yet err on different texts.
"""

import argparse
import csv
import random
import tempfile
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np

import tellwhich

LABELS = ["yes", "no"]
WORDS = ["".join(parts) for parts in product(*[["ba", "de", "ki", "lo", "mu", "ra", "ze", "fo"]] * 4)]
CUES_PER_LABEL, CUES_PER_TEXT, FILLER_PER_TEXT = 10, 3, 8
FILLER = WORDS[100:]
TEXTS, TRUTH_TEXTS = 600, 20_000
STREAMED_TRUTH_TEXTS = 400_000  # The truth must be known far better than an interval of one point is wide.
STREAMED_TEXTS, STREAMED_COPIES = 26_000, 20  # 520,000 rows, which is more than training holds in memory.


@dataclass(frozen=True)
class Case:
    mean_copies: int = 1
    edited: bool = False  # Whether each copy has a reference number and a name of its own.
    groups: int | None = None


CASES = {
    "independent rows": Case(),
    "copies": Case(mean_copies=4),
    "near-copies": Case(mean_copies=4, edited=True),
    **{f"{count} groups": Case(groups=count) for count in (2, 3, 5, 10)},
    "5 groups with near-copies": Case(mean_copies=4, edited=True, groups=5),
}


def draw_clarities(chance):
    """Return, for each dialect, the chance that a cue is of the text's own label. Groups differ in this."""
    return [chance.betavariate(15, 5) for _ in range(2)]


def draw_text(chance, clarities, dialects):
    label, words = chance.randrange(2), chance.choices(FILLER, k=FILLER_PER_TEXT)
    for dialect, clarity in zip(dialects, clarities, strict=False):
        for _ in range(CUES_PER_TEXT):
            favoured = label if chance.random() < clarity else 1 - label
            words.append(WORDS[(2 * dialect + favoured) * CUES_PER_LABEL + chance.randrange(CUES_PER_LABEL)])
    chance.shuffle(words)
    return " ".join(words), LABELS[label]


def edited(text, chance):
    return f"{text} {''.join(chance.choices('qwxyvtsp', k=8))} {chance.randrange(10**6)}"


def draw(case, seed, dialects=(0, 1), texts=TEXTS):
    chance, rows = random.Random(seed), []
    by_group = [draw_clarities(chance) for _ in range(case.groups or texts)]
    for place in range(texts):
        group = place % len(by_group)
        text, label = draw_text(chance, by_group[group], dialects)
        for _ in range(chance.randint(1, 2 * case.mean_copies - 1)):
            rows.append((edited(text, chance) if case.edited else text, label, group))
    all_texts, labels, groups = zip(*rows, strict=True)
    return tellwhich.Dataset(all_texts, labels, groups=groups if case.groups else None)


def covers(estimate, model, future):
    truth = np.mean(np.array(model.predict(future.texts)) == future.labels)
    return estimate.low <= truth <= estimate.high


def in_memory(case, future, trials):
    """Return how often `train` and `evaluate` covered the truth, and how often `--against` saw a difference."""
    first, second = (tellwhich.train(draw(Case(), -2, [dialect], 3000), fast=True) for dialect in (0, 1))
    outcomes = []
    for seed in range(1000, 1000 + trials):
        data = draw(case, seed)
        model, compared = tellwhich.train(data, fast=True), tellwhich.evaluate(first, data, against=second)
        called_different = compared.to_dict()["against"]["p_value"] < 0.05
        outcomes.append(
            (covers(model.estimate, model, future), covers(compared.estimate, first, future), called_different)
        )
    return np.mean(outcomes, axis=0)


def streamed(future, seed):
    data, chance = draw(Case(), seed, texts=STREAMED_TEXTS), random.Random(seed)
    originals = list(zip(data.texts, data.labels, strict=True))
    rows = [(edited(text, chance), label) for text, label in originals * STREAMED_COPIES]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.csv")
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([("text", "label"), *rows])
        model = tellwhich.train(path, fast=True)
    return covers(model.estimate, model, future)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=400)
    parser.add_argument("--streamed-trials", type=int, default=25, help="Each takes some seconds.")
    given = parser.parse_args()
    unrelated = draw(Case(), 0, texts=TRUTH_TEXTS)
    print("| rows | `train` covers | `evaluate` covers | `--against` sees a difference |\n| --- | --- | --- | --- |")
    for name, own in CASES.items() if given.trials else ():
        shares = " | ".join(f"{share:.1%}" for share in in_memory(own, unrelated, given.trials))
        print(f"| {name} | {shares} |", flush=True)
    unrelated = draw(Case(), 0, texts=STREAMED_TRUTH_TEXTS)
    hits = sum(streamed(unrelated, seed) for seed in range(1000, 1000 + given.streamed_trials))
    print(f"Streamed near-copies: `train` covered the truth in {hits} of {given.streamed_trials} runs.")
