"""The words or texts nearest to a query, by the cosine of their vectors."""

import re
from typing import Any

import numpy as np

from tellwhich.base.errors import InputError
from tellwhich.features.ngrams.words import words
from tellwhich.features.word_vectors.sources import DOCUMENT_PREFIX
from tellwhich.features.word_vectors.vectors import POOLINGS
from tellwhich.predictors.dense import unit_length


def _pooled(vectors: Any, text: str, pooling: str) -> np.ndarray:
    known = [word for word in ([text] if text in vectors.key_to_index else words(text)) if word in vectors]
    return POOLINGS[pooling](vectors[known], axis=0) if known else np.zeros(vectors.vector_size, np.float32)


def nearest(
    vectors: Any, query: str, count: int, pooling: str = "mean", texts: list[str] | None = None
) -> list[tuple[str, float]]:
    """Return the nearest words or, given `texts`, the nearest of those.

    With doc2vec vectors and the texts that trained them, the query `#12` stands for the twelfth text, and each text
    has its own learned vector.
    """
    if texts is None:
        asked = {query, *words(query)}
        # Where a file lists a word twice, gensim keeps the first, and leaves a gap in `index_to_key`.
        names = [word for word in vectors.key_to_index if word not in asked and not word.startswith(DOCUMENT_PREFIX)]
        matrix = vectors.vectors[[vectors.key_to_index[name] for name in names]]
        target = _pooled(vectors, query, pooling)
    elif re.fullmatch(r"#\d+", query) and f"{DOCUMENT_PREFIX}1" in vectors.key_to_index:
        names, matrix, target = _learned(vectors, int(query[1:]), texts)
    else:
        names, target = texts, _pooled(vectors, query, pooling)
        matrix = np.array([_pooled(vectors, text, pooling) for text in texts]).reshape(len(texts), len(target))
    if not target.any():
        raise InputError(f"These vectors have none of the words in {query!r}.", "Try a commoner word.")
    cosines = unit_length(matrix) @ unit_length(target)
    return [(names[place], float(cosines[place])) for place in np.argsort(-cosines, kind="stable")[:count]]


def _learned(vectors: Any, number: int, texts: list[str]) -> tuple[list[str], np.ndarray, np.ndarray]:
    """Return the other texts, their learned vectors, and that of the text with this number, counted from 1."""
    trained = sum(key.startswith(DOCUMENT_PREFIX) for key in vectors.key_to_index)
    if trained != len(texts):
        raise InputError(
            f"These vectors were trained on {trained:,} texts, and there are {len(texts):,} here.",
            "Give the data that trained them, or a query in words.",
        )
    if not 1 <= number <= len(texts):
        raise InputError(f"There is no text #{number}.", f"Give #1 to #{len(texts)}.")
    matrix = vectors[[f"{DOCUMENT_PREFIX}{row}" for row in range(1, len(texts) + 1)]]
    return texts[: number - 1] + texts[number:], np.delete(matrix, number - 1, axis=0), matrix[number - 1]
