"""Texts as phrases in no order, so that training cannot learn an order of words that only one text has.

A network that is shown a text as it was written scores that order above nearly every other, which gives it away.
"""

import random
from itertools import chain

import numpy as np

LONGEST_PHRASE = 8  # In words. Each length costs a pass over the texts, and few longer phrases are shared.

Phrases = list[tuple[int, ...]]


def shared_phrases(texts: list[list[int]], chains: np.ndarray) -> list[Phrases]:
    """Cut each text, given as word numbers, into single words and phrases that unrelated texts share, and sort those.

    `chains` has a number per text, equal for near-duplicates.
    """
    return [_cut(text, reaches) for text, reaches in zip(texts, _reaches(texts, chains), strict=True)]


def shuffled(phrases: Phrases, generator: random.Random) -> list[int]:
    """Return a text's words, with its phrases in a new order."""
    return [word for phrase in generator.sample(phrases, len(phrases)) for word in phrase]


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
        extended = numbers * (words.max(initial=0) + 1) + words[starts + length - 1]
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
