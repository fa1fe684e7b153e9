"""The words or texts nearest to a query, by the cosine of their vectors."""

import re
from typing import Any

import numpy as np

from tellwhich.errors import InputError
from tellwhich.features.vector_sources import DOCUMENT_PREFIX
from tellwhich.features.vectors import POOLINGS
from tellwhich.features.words import words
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
    tags = [f"{DOCUMENT_PREFIX}{row}" for row in range(1, len(texts or ()) + 1)]
    if texts and re.fullmatch(r"#\d+", query) and tags[-1] in vectors.key_to_index:
        own = DOCUMENT_PREFIX + query[1:]
        if own not in tags:
            raise InputError(f"There is no text {query}.", f"Give #1 to #{len(texts)}.")
        names, matrix = (
            [text for text, tag in zip(texts, tags, strict=True) if tag != own],
            vectors[[t for t in tags if t != own]],
        )
        target = vectors[own]
    elif texts is not None:
        names, target = texts, _pooled(vectors, query, pooling)
        matrix = np.array([_pooled(vectors, text, pooling) for text in texts]).reshape(len(texts), len(target))
    else:
        asked = {query, *words(query)}
        names = [word for word in vectors.index_to_key if word not in asked and not word.startswith(DOCUMENT_PREFIX)]
        matrix, target = (
            vectors.vectors[[vectors.key_to_index[name] for name in names]],
            _pooled(vectors, query, pooling),
        )
    if not target.any():
        raise InputError(f"These vectors have none of the words in {query!r}.", "Try a commoner word.")
    cosines = unit_length(matrix) @ unit_length(target)
    return [(names[place], float(cosines[place])) for place in np.argsort(-cosines, kind="stable")[:count]]
