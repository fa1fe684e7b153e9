"""The words and phrases of a data set, spelled out for people: the common, the telling and the giveaways."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from tellwhich.data.dataset import Dataset
from tellwhich.data.labels import tags_in
from tellwhich.features.ngrams.words import between_spaces, both_ends, is_punctuation, spoken_words
from tellwhich.features.ngrams.words import words as words_and_marks

MOST_WORDS = 600  # Of each text, from both ends, where signatures and templates sit.
MOST_SAMPLED_CHARACTERS = 100_000  # One text uses up no more of the sample's size than this.
RANKED_PER_TELLING_TERM = 5  # More are ranked than are wanted, since those that share a word are passed over.

# The kinds of giveaway.
OWN_NAME = "its own name"
TEMPLATE = "signature or template"
MARKER = "marker"

TEMPLATE_WORDS = 5
# A giveaway is in at least so many of a label's rows, and so large a share of them, and in few other rows.
GIVEAWAY_ROWS = 5
GIVEAWAY_SHARE = 0.25
GIVEAWAY_PURITY = 0.9
MARKER_SHARE = 0.8  # A marker is only a word or two, so it has to be in far more of them.

APOSTROPHES = ("'", "’")
# What is no word by itself: after an apostrophe in English, and before one in French and Italian.
CONTRACTED_ENDS = frozenset(["s", "t", "d", "m", "re", "ve", "ll"])
ELIDED_STARTS = frozenset(["c", "d", "j", "l", "m", "n", "s", "t", "qu"])
# Thai, Lao, kana and Chinese characters are written without spaces.
_UNSPACED_GAP = re.compile(r"(?<=[\u0e00-\u0eff\u3040-\u9fff]) (?=[\u0e00-\u0eff\u3040-\u9fff])")

Phrase = tuple[str, ...]


@dataclass(frozen=True)
class Giveaway:
    label: str
    kind: str
    phrase: str
    share: float  # Of the label's rows that hold the phrase.
    purity: float  # Of the rows holding the phrase that have the label.


@dataclass(frozen=True)
class _PhraseCounts:
    """How many texts hold each phrase."""

    overall: Counter[Phrase]
    by_label: dict[str, Counter[Phrase]]


class Terms:
    """The wording of a random sample of the rows. A term is a word or a pair of words."""

    def __init__(self, data: Dataset, copies: np.ndarray, most_characters: int) -> None:
        texts = data.inputs.joined()
        rows = sample_within(texts, most_characters)
        self.sampled_rows = len(rows)

        # A text counts once, however often it was pasted in.
        _, distinct = np.unique(copies[rows], return_index=True)
        self._texts = [tuple(both_ends(_whole_words(texts[row]), MOST_WORDS)) for row in rows[distinct]]
        self._labels = [tags_in(data.labels[row]) for row in rows[distinct]]
        self._label_sizes = Counter(label for labels in self._labels for label in labels)
        self._classes = data.classes
        self._terms = self._count(_runs(text, 1) | _runs(text, 2) for text in self._texts)

    def _count(self, phrases_by_text: Iterable[set[Phrase]]) -> _PhraseCounts:
        counts = _PhraseCounts(Counter(), {label: Counter() for label in self._classes})
        for phrases, labels in zip(phrases_by_text, self._labels, strict=True):
            counts.overall.update(phrases)
            for label in labels:
                counts.by_label[label].update(phrases)
        return counts

    def commonest(self, most: int = 8) -> dict[str, int]:
        """Return the commonest words, then word pairs, with the number of texts that hold each."""
        counts = self._terms.overall
        repeated = [term for term, count in counts.items() if count > 1]
        ranked = sorted(repeated, key=lambda term: (-counts[term], term))
        singles = [term for term in ranked if len(term) == 1]
        pairs = [term for term in ranked if len(term) == 2]
        return {_spelled(term): counts[term] for term in singles[:most] + pairs[:most]}

    def telling(self, most: int = 6) -> dict[str, list[str]]:
        """Return each label's terms with the highest chi-squared among those that favour it."""
        return {label: self._telling_of(label, most) for label in self._classes}

    def _telling_of(self, label: str, most: int) -> list[str]:
        counts = self._terms.by_label[label]
        terms = sorted(term for term, count in counts.items() if count > 1)
        inside = np.array([counts[term] for term in terms], float)
        overall = np.array([self._terms.overall[term] for term in terms], float)
        total = len(self._texts)
        expected = overall * self._label_sizes[label] / total
        merit = (inside - expected) / np.sqrt(overall * (1 - overall / total) + 1)

        chosen = []
        used_words: set[str] = set()
        for place in np.argsort(-merit, kind="stable")[: RANKED_PER_TELLING_TERM * most]:
            term = terms[place]
            if merit[place] > 0 and used_words.isdisjoint(term):
                chosen.append(term)
                used_words.update(term)
        return [_spelled(term) for term in chosen[:most]]

    def giveaways(self) -> list[Giveaway]:
        """Return the templates first. A marker is looked for only where a label has no other giveaway."""
        long_runs = self._count(_runs(text, TEMPLATE_WORDS) for text in self._texts)
        spaced_texts = [between_spaces(text) for text in self._texts]
        giveaways = []
        for label, size in self._label_sizes.items():
            own_name = self._own_name(label, spaced_texts)
            template = self._widest_giveaway(label, TEMPLATE, long_runs, GIVEAWAY_ROWS)
            marker = None
            if own_name is None and template is None:
                marker = self._widest_giveaway(label, MARKER, self._terms, max(GIVEAWAY_ROWS, MARKER_SHARE * size))
            giveaways += [giveaway for giveaway in (own_name, template, marker) if giveaway is not None]
        return sorted(giveaways, key=lambda giveaway: (giveaway.kind != TEMPLATE, -giveaway.share))

    def _own_name(self, label: str, spaced_texts: list[str]) -> Giveaway | None:
        name = tuple(_whole_words(label))
        if not name or label.isdigit():
            return None
        # The name's first words are a term, whose count is known. Most labels need no search of the texts.
        if self._terms.by_label[label][name[:2]] < GIVEAWAY_ROWS:
            return None
        spaced_name = between_spaces(name)
        holders = [labels for labels, text in zip(self._labels, spaced_texts, strict=True) if spaced_name in text]
        inside = sum(label in labels for labels in holders)
        if not self._gives_away(label, inside, len(holders)):
            return None
        return Giveaway(label, OWN_NAME, _spelled(name), inside / self._label_sizes[label], inside / len(holders))

    def _widest_giveaway(self, label: str, kind: str, counts: _PhraseCounts, fewest_rows: float) -> Giveaway | None:
        """Of the phrases that give the label away, return the one in most of its rows, and of those the longest."""
        inside = counts.by_label[label]
        common = [phrase for phrase, count in inside.items() if count >= fewest_rows]
        giving_away = [phrase for phrase in common if self._gives_away(label, inside[phrase], counts.overall[phrase])]
        if not giving_away:
            return None
        widest = max(giving_away, key=lambda phrase: (inside[phrase], len(phrase), phrase))
        share = inside[widest] / self._label_sizes[label]
        purity = inside[widest] / counts.overall[widest]
        return Giveaway(label, kind, _spelled(widest), share, purity)

    def _gives_away(self, label: str, inside: int, overall: int) -> bool:
        """Judge a phrase that is in `overall` texts, of which `inside` have the label."""
        size = self._label_sizes[label]
        base_rate = size / len(self._texts)
        if base_rate >= 1 or inside < max(GIVEAWAY_ROWS, GIVEAWAY_SHARE * size):
            return False
        # Any phrase looks pure for a label that nearly all rows have, so the bar is at least half-way from there to 1.
        least_purity = max(GIVEAWAY_PURITY, (1 + base_rate) / 2)
        return inside / overall >= least_purity


def sample_within(texts: Sequence[str], most_characters: int) -> np.ndarray:
    """Return as many random rows as have about so many characters. A smaller sample is the start of a larger one."""
    rows = np.random.default_rng(0).permutation(len(texts))
    characters = np.minimum([len(texts[row]) for row in rows], MOST_SAMPLED_CHARACTERS)
    fitting = int(np.searchsorted(characters.cumsum(), most_characters))
    return rows[: max(1, fitting)]


def _whole_words(text: str) -> list[str]:
    """As `spoken_words`, but a contraction such as "you're" or "l'eau" is one word."""
    if not any(mark in text for mark in APOSTROPHES):
        return spoken_words(text)
    tokens = words_and_marks(text)
    whole: list[str] = []
    for place, token in enumerate(tokens):
        if is_punctuation(token):
            continue
        follows_apostrophe = place >= 2 and tokens[place - 1] in APOSTROPHES and tokens[place - 2].isalnum()
        if follows_apostrophe and (token in CONTRACTED_ENDS or whole[-1] in ELIDED_STARTS):
            whole[-1] += f"'{token}"
        else:
            whole.append(token)
    return whole


def _runs(words: Phrase, length: int) -> set[Phrase]:
    """Return every run of so many words."""
    shifted = [words[start:] for start in range(length)]
    return set(zip(*shifted, strict=False))


def _spelled(words: Phrase) -> str:
    return _UNSPACED_GAP.sub("", " ".join(words))
