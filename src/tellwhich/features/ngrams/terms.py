"""The words and phrases of a data set, spelled out for people: the common, the telling and the giveaways."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from tellwhich.data.dataset import Dataset
from tellwhich.features.ngrams.words import both_ends, spoken_words

MOST_WORDS = 600  # Of each text, from both ends, where signatures and templates sit.
TEMPLATE, TEMPLATE_WORDS = "signature or template", 5
GIVEAWAY_SHARE, GIVEAWAY_PURITY, GIVEAWAY_ROWS = 0.25, 0.9, 5


@dataclass(frozen=True)
class Giveaway:
    label: str
    kind: str
    phrase: str
    share: float  # Of the label's rows that hold the phrase.
    purity: float  # Of the rows holding the phrase that have the label.


def _spelled(words: tuple[str, ...]) -> str:
    spaced = re.sub(r"(?<=[a-z]) (?=(?:m|t|s|ll|ve)\b)", "'", " ".join(words))
    return re.sub(r"(?<=[\u0e00-\u0eff\u3040-\u9fff]) (?=[\u0e00-\u0eff\u3040-\u9fff])", "", spaced)


class Terms:
    def __init__(self, data: Dataset, copies: np.ndarray, most_characters: int) -> None:
        texts = data.inputs.joined()
        rows = np.random.default_rng(0).permutation(len(texts))
        sizes = np.minimum([len(texts[row]) for row in rows], 100_000).cumsum()
        rows = rows[: max(1, np.searchsorted(sizes, most_characters))]
        found = [spoken_words(texts[row]) for row in rows]
        self.lengths = np.array(list(map(len, found)))
        # A text counts once, however often it was pasted in.
        distinct = np.unique(copies[rows], return_index=True)[1]
        self.texts = [tuple(both_ends(found[place], MOST_WORDS)) for place in distinct]
        self.labels = [(label,) if isinstance(label := data.labels[row], str) else label for row in rows[distinct]]
        self.sizes = Counter(label for labels in self.labels for label in labels)
        self.classes = data.classes
        self.everywhere, self.by_label = self._count(
            [{*zip(text, strict=True), *pairwise(text)} for text in self.texts]
        )

    def _count(self, phrases: list[set]) -> tuple[Counter, dict[str, Counter]]:
        everywhere: Counter = Counter()
        by_label: dict[str, Counter] = {label: Counter() for label in self.classes}
        for own, labels in zip(phrases, self.labels, strict=True):
            everywhere.update(own)
            for label in labels:
                by_label[label].update(own)
        return everywhere, by_label

    def commonest(self, most: int = 8) -> dict[str, int]:
        """Return the commonest words, then word pairs, with the number of texts that hold each."""
        ranked = sorted((pair for pair in self.everywhere.items() if pair[1] > 1), key=lambda pair: (-pair[1], pair[0]))
        return {_spelled(term): n for size in (1, 2) for term, n in [p for p in ranked if len(p[0]) == size][:most]}

    def telling(self, most: int = 6) -> dict[str, list[str]]:
        """Return each label's terms with the highest chi-squared among those that favour it."""
        total, telling = len(self.texts), {}
        for label, counts in self.by_label.items():
            terms = sorted(term for term, count in counts.items() if count > 1)
            inside = np.array([counts[term] for term in terms], float)
            overall = np.array([self.everywhere[term] for term in terms], float)
            excess = inside - overall * self.sizes[label] / total
            merit = excess / np.sqrt(overall * (1 - overall / total) + 1)
            chosen: list[tuple[str, ...]] = []
            for place in np.argsort(-merit, kind="stable")[: 5 * most]:
                if merit[place] > 0 and not any(set(terms[place]) & set(other) for other in chosen):
                    chosen.append(terms[place])
            telling[label] = list(map(_spelled, chosen[:most]))
        return telling

    def giveaways(self) -> list[Giveaway]:
        runs = [set(zip(*(text[start:] for start in range(TEMPLATE_WORDS)), strict=False)) for text in self.texts]
        everywhere, by_label = self._count(runs)
        spaced, found = [f" {' '.join(text)} " for text in self.texts], []
        for label, size in self.sizes.items():
            base_rate = size / len(self.texts)

            def gives_away(inside: int, overall: int, size: int = size, base_rate: float = base_rate) -> bool:
                pure = inside / max(1, overall) >= max(GIVEAWAY_PURITY, (1 + base_rate) / 2) and base_rate < 1
                return inside >= max(GIVEAWAY_ROWS, GIVEAWAY_SHARE * size) and pure

            name = tuple(spoken_words(label))
            if name and not label.isdigit() and self.by_label[label][name[:2]] >= GIVEAWAY_ROWS:
                holders = [own for own, text in zip(self.labels, spaced, strict=True) if f" {' '.join(name)} " in text]
                inside = sum(label in own for own in holders)
                if gives_away(inside, len(holders)):
                    found.append(Giveaway(label, "its own name", _spelled(name), inside / size, inside / len(holders)))
            for kind, own, overall, least in (
                (TEMPLATE, by_label[label], everywhere, 0),
                ("marker", self.by_label[label], self.everywhere, 0.8 * size),
            ):
                phrases = [
                    (n, len(p), p)
                    for p, n in own.items()
                    if n >= max(least, GIVEAWAY_ROWS) and gives_away(n, overall[p])
                ]
                if phrases and not (least and any(giveaway.label == label for giveaway in found)):
                    inside, _, phrase = max(phrases)
                    found.append(Giveaway(label, kind, _spelled(phrase), inside / size, inside / overall[phrase]))
        return sorted(found, key=lambda giveaway: (giveaway.kind != TEMPLATE, -giveaway.share))
