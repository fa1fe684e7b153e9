"""The rows that are most worth labelling next."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from tellwhich.data.arrays import arrow_of, numpy_of
from tellwhich.data.batches import concatenated
from tellwhich.data.inputs import Inputs
from tellwhich.features.ngrams.packing import fingerprints
from tellwhich.features.ngrams.words import spoken_words
from tellwhich.features.store import FeatureStore
from tellwhich.model.classifier import Model
from tellwhich.workflow.predicting.answering import Answered

POOL_PER_PICK = 5  # The picks are the most varied among so many times as many of the least sure rows.
LEAST_DOUBT = 1e-6  # Among rows that the model is wholly sure of, variety alone decides.


def rows_to_label(model: Model, batches: Iterable[Answered], count: int) -> Answered | None:
    """Return uncertain rows that differ from each other and were not in training, most useful first."""
    pool = None
    for answered in batches:
        cleaned = model.inputs(answered.inputs)
        is_new = ~cleaned.blank_rows() & ~model.seen.contains(FeatureStore(cleaned))
        new = _take(Answered(answered.batch, cleaned, answered.answers), np.flatnonzero(is_new))
        pool = _least_sure(new if pool is None else _joined(pool, new), POOL_PER_PICK * count)
    if pool is None:
        return None
    doubt = 1 - numpy_of(pool.answers["confidence"])
    return _take(pool, np.array(varied(list(pool.inputs.joined()), doubt, count), np.int64))


def _least_sure(pool: Answered, count: int) -> Answered:
    """Copies of a text count once."""
    _, first_copies = np.unique(fingerprints(FeatureStore(pool.inputs)), return_index=True)
    distinct = np.sort(first_copies)
    confidence = numpy_of(pool.answers["confidence"])[distinct]
    return _take(pool, distinct[np.argsort(confidence, kind="stable")[:count]])


def _take(answered: Answered, places: np.ndarray) -> Answered:
    return Answered(answered.batch.take(places), answered.inputs.take(places), answered.answers.take(arrow_of(places)))


def _joined(first: Answered, second: Answered) -> Answered:
    return Answered(
        concatenated([first.batch, second.batch]),
        Inputs.concatenated([first.inputs, second.inputs]),
        pa.concat_tables([first.answers, second.answers]),
    )


def varied(texts: list[str], doubt: np.ndarray, count: int) -> list[int]:
    """Pick greedily by doubt, discounted by likeness to the picks so far."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    if len(texts) < 2:
        return list(range(len(texts)))
    vectors = TfidfVectorizer(analyzer=lambda text: spoken_words(text) or [text]).fit_transform(texts)
    likeness, picks = np.zeros(len(texts)), list[int]()
    for _ in range(min(count, len(texts))):
        worth = (doubt + LEAST_DOUBT) * (1 - likeness)
        worth[picks] = -np.inf
        picks.append(int(np.argmax(worth)))
        likeness = np.maximum(likeness, (vectors @ vectors[picks[-1]].T).toarray().ravel())
    return picks
