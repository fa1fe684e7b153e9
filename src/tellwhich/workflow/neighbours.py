"""The words or texts nearest to a query, by the cosine of their vectors."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from tellwhich.base.errors import InputError
from tellwhich.features.ngrams.words import words
from tellwhich.features.word_vectors.sources import DOCUMENT_PREFIX
from tellwhich.features.word_vectors.vectors import POOLINGS
from tellwhich.predictors.dense import unit_length


@dataclass(frozen=True)
class _Search:
    names: list[str]  # The words or texts to choose from.
    matrix: np.ndarray  # A vector for each of those.
    query: np.ndarray


def nearest(
    vectors: Any, query: str, count: int, pooling: str = "mean", texts: list[str] | None = None
) -> list[tuple[str, float]]:
    """Return the nearest words or, given `texts`, the nearest of those.

    With doc2vec vectors and the texts that trained them, the query `#12` stands for the twelfth text, and each text
    has its own learned vector.
    """
    if texts is None:
        search = _among_words(vectors, query, pooling)
    elif re.fullmatch(r"#\d+", query) and f"{DOCUMENT_PREFIX}1" in vectors.key_to_index:
        search = _among_learned_texts(vectors, int(query.removeprefix("#")), texts)
    else:
        search = _among_pooled_texts(vectors, query, pooling, texts)
    if not search.query.any():
        raise InputError(f"These vectors have none of the words in {query!r}.", "Try a commoner word.")
    cosines = unit_length(search.matrix) @ unit_length(search.query)
    nearest_first = np.argsort(-cosines, kind="stable")
    return [(search.names[place], float(cosines[place])) for place in nearest_first[:count]]


def _pooled(vectors: Any, text: str, pooling: str) -> np.ndarray:
    tokens = [text] if text in vectors.key_to_index else words(text)
    known = [token for token in tokens if token in vectors]
    if not known:
        return np.zeros(vectors.vector_size, np.float32)
    return POOLINGS[pooling](vectors[known], axis=0)


def _among_words(vectors: Any, query: str, pooling: str) -> _Search:
    asked = {query, *words(query)}
    # Where a file lists a word twice, gensim keeps the first, and leaves a gap in `index_to_key`.
    names = [word for word in vectors.key_to_index if word not in asked and not word.startswith(DOCUMENT_PREFIX)]
    places = [vectors.key_to_index[name] for name in names]
    return _Search(names, vectors.vectors[places], _pooled(vectors, query, pooling))


def _among_pooled_texts(vectors: Any, query: str, pooling: str, texts: list[str]) -> _Search:
    query_vector = _pooled(vectors, query, pooling)
    matrix = np.array([_pooled(vectors, text, pooling) for text in texts])
    return _Search(texts, matrix.reshape(len(texts), len(query_vector)), query_vector)


def _among_learned_texts(vectors: Any, number: int, texts: list[str]) -> _Search:
    """The query is the text with this number, counted from 1."""
    trained = sum(key.startswith(DOCUMENT_PREFIX) for key in vectors.key_to_index)
    if trained != len(texts):
        raise InputError(
            f"These vectors were trained on {trained:,} texts, and there are {len(texts):,} here.",
            "Give the data that trained them, or a query in words.",
        )
    if not 1 <= number <= len(texts):
        raise InputError(f"There is no text #{number}.", f"Give #1 to #{len(texts)}.")
    matrix = vectors[[f"{DOCUMENT_PREFIX}{row}" for row in range(1, len(texts) + 1)]]
    place = number - 1
    other_texts = texts[:place] + texts[place + 1 :]
    return _Search(other_texts, np.delete(matrix, place, axis=0), matrix[place])
