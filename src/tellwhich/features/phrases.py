"""Texts as phrases in no order, so that a network cannot learn an order of words that only one text has.

A network that is shown a text as it was written scores that order above nearly every other, which gives it away.
"""

import random
from itertools import chain, groupby

import numpy as np

from tellwhich.predictors.graph import Sequences

LONGEST_PHRASE = 8  # In words. Each length costs a pass over the texts, and few longer phrases are shared.

Phrases = list[tuple[int, ...]]


def shared_phrases(sequences: Sequences, chains: np.ndarray) -> list[list[Phrases]]:
    """Cut each row's one or two texts into single words and phrases that unrelated rows share, and sort those.

    `chains` has a number per row, equal for near-duplicates.
    """
    rows = [_texts_of(ids, types) for ids, types in sequences]
    texts = list(chain.from_iterable(rows))
    reaches = iter(_reaches(texts, np.repeat(chains, list(map(len, rows)))))
    return [[_cut(text, next(reaches)) for text in row] for row in rows]


def shuffled(row: list[Phrases], generator: random.Random) -> list[int]:
    """Return a row's words, with the phrases of each of its texts in a new order."""
    return [word for phrases in row for phrase in generator.sample(phrases, len(phrases)) for word in phrase]


def _texts_of(ids: list[int], types: list[int]) -> list[list[int]]:
    by_type = groupby(zip(ids, types, strict=True), key=lambda token: token[1])
    return [[word for word, _ in tokens] for _, tokens in by_type]


def _reaches(texts: list[list[int]], chains: np.ndarray) -> list[np.ndarray]:
    """Return, for each word of each text, the length of the longest shared phrase that starts there, or else 1."""
    lengths = np.array(list(map(len, texts)))
    words = np.fromiter(chain.from_iterable(texts), np.int64)
    ends, owners = np.repeat(lengths.cumsum(), lengths), np.repeat(chains, lengths)
    reaches = np.ones(len(words), np.int64)
    # Only a shared phrase can grow into a longer one. Each is known by where it starts and by a number for its words.
    starts, numbers = np.arange(len(words)), words
    for length in range(2, LONGEST_PHRASE + 1):
        fitting = starts + length <= ends[starts]
        starts, numbers = starts[fitting], numbers[fitting]
        extended = numbers * (words.max() + 1) + words[starts + length - 1]
        _, firsts, numbers = np.unique(extended, return_index=True, return_inverse=True)
        in_another_chain = owners[starts] != owners[starts[firsts]][numbers]
        shared = np.isin(numbers, numbers[in_another_chain])
        starts, numbers = starts[shared], numbers[shared]
        reaches[starts] = length
    return np.split(reaches, lengths.cumsum()[:-1])


def _cut(text: list[int], reaches: np.ndarray) -> Phrases:
    phrases, start = [], 0
    while start < len(text):
        end = start + int(reaches[start])
        phrases.append(tuple(text[start:end]))
        start = end
    return sorted(phrases)
