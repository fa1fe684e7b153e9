"""The course on which a small model learns from a large one's guesses at the unlabelled rows."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from tellwhich.base.deadline import Deadline
from tellwhich.base.errors import InputError
from tellwhich.base.progress import status
from tellwhich.data.dataset import Dataset
from tellwhich.evaluation.probabilities import probabilities_of
from tellwhich.families.protocol import Job
from tellwhich.features.privacy.shuffling import shuffled_inputs
from tellwhich.features.store import FeatureStore
from tellwhich.predictors.blend import Blend
from tellwhich.teaching.course import WithPool
from tellwhich.teaching.pool import pool_of

MOST_POOL_ROWS = 100_000
SHUFFLED_WORDS = 256  # Of a longer text, the teacher reads the two ends.
FIRST_BATCH_ROWS, MOST_BATCH_ROWS = 64, 2048
BATCH_SECONDS = 3.0

FoldOf = Callable[[np.ndarray], int | None]  # From held-out rows to their fold; None where there are none.


@dataclass(frozen=True)
class Imitation:
    course: WithPool
    offered: int  # How many different unlabelled rows there are. The course has those that there was time for.


def imitation(
    data: Dataset, teachers: Mapping[int | None, Blend], fold_of: FoldOf, deadline: Deadline, seed: int
) -> Imitation:
    """`teachers` has the whole model under None, and under each fold that will be scored, one that never saw it."""
    pool = pool_of(data, MOST_POOL_ROWS, made_up=[], seed=seed)
    if not len(pool.texts):
        raise InputError("Every unlabelled text is a copy of a labelled one, so none can teach.", "Add other texts.")
    rows, guesses = _guesses(teachers, pool.job, pool.texts, deadline)

    def teacher(train: np.ndarray, held_out: np.ndarray) -> np.ndarray:
        return guesses[fold_of(held_out)]

    return Imitation(WithPool(pool.job, rows, teacher, weights=np.ones(len(rows))), pool.offered)


def _guesses(
    teachers: Mapping[int | None, Blend], job: Job, rows: np.ndarray, deadline: Deadline
) -> tuple[np.ndarray, dict[int | None, np.ndarray]]:
    """Return as many of the rows as there is time for, and each teacher's probabilities for them.

    The teachers read shuffled texts, so that no text's word order reaches the student. They share each embedding.
    """
    found: dict[int | None, list[np.ndarray]] = {fold: [] for fold in teachers}
    (shuffled,) = shuffled_inputs(job.inputs, job.relations.text_chains, rows, len(rows), SHUFFLED_WORDS, shuffles=1)
    done, batch_rows = 0, FIRST_BATCH_ROWS
    while done < len(rows) and (not done or deadline.seconds_left > 0):
        status(f"Labelling with the full model: {done:,} of {len(rows):,}")
        started = time.perf_counter()
        store = FeatureStore(shuffled.take(range(done, min(done + batch_rows, len(rows)))))
        for fold, teacher in teachers.items():
            logits = teacher.logits(store) + teacher.recipe.rule.offsets
            found[fold].append(probabilities_of(logits, job.multi_label).astype(np.float32))
        done += len(store)
        affordable = len(store) / (time.perf_counter() - started) * min(BATCH_SECONDS, deadline.seconds_left)
        batch_rows = int(np.clip(affordable, FIRST_BATCH_ROWS, MOST_BATCH_ROWS))
    return rows[:done], {fold: np.vstack(batches) for fold, batches in found.items()}
