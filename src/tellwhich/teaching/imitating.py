"""The course on which a small model learns from a large one's guesses at the unlabelled rows."""

import time
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from tellwhich.base.deadline import Deadline
from tellwhich.base.progress import status
from tellwhich.data.dataset import Dataset
from tellwhich.evaluation.probabilities import probabilities_of
from tellwhich.families.protocol import Job
from tellwhich.features.ngrams.words import spoken_words
from tellwhich.features.privacy.shuffling import shuffled_inputs
from tellwhich.features.store import FeatureStore
from tellwhich.predictors.blend import Blend
from tellwhich.teaching.course import WithPool
from tellwhich.teaching.pool import pool_of

MOST_POOL_ROWS = 100_000
MOST_WORDS = 30_000
WORDS_SAMPLE_ROWS = 20_000
WORDS_SHARE = 0.25  # Of the time, at most.
SHUFFLED_WORDS = 256  # Of a longer text, the teacher reads the two ends.
FIRST_BATCH_ROWS, MOST_BATCH_ROWS = 64, 2048
BATCH_SECONDS = 3.0
POOL_WEIGHT = 1.0
import os

WORDS = int(os.environ.get("WORDS", 1))
WRITTEN = int(os.environ.get("WRITTEN", 0))

FoldOf = Callable[[np.ndarray], int | None]  # From held-out rows to their fold; None where there are none.


@dataclass(frozen=True)
class Imitation:
    course: WithPool
    rows: int  # Of the user's unlabelled ones, how many the teachers had time for,
    offered: int  # and how many differ.


def imitation(
    data: Dataset, teachers: Mapping[int | None, Blend], fold_of: FoldOf, deadline: Deadline, seed: int
) -> Imitation:
    """`teachers` has the whole model under None, and under each fold that will be scored, one that never saw it."""
    pool = pool_of(data, MOST_POOL_ROWS, made_up=_lone_words(data) if WORDS else [], seed=seed)
    job = pool.job
    words_deadline = Deadline.after(WORDS_SHARE * deadline.seconds_left)
    words, of_words = _guesses(teachers, job, pool.made_up, words_deadline)
    texts, of_texts = _guesses(teachers, job, pool.texts, deadline)
    guesses = {fold: np.vstack([*of_words[fold], *of_texts[fold]]) for fold in teachers}

    def teacher(train: np.ndarray, held_out: np.ndarray) -> np.ndarray:
        return guesses[fold_of(held_out)]

    return Imitation(WithPool(job, np.r_[words, texts], teacher, POOL_WEIGHT), len(texts), pool.offered)


def _lone_words(data: Dataset) -> list[str]:
    """Return the pool's words, commonest first. What the teacher makes of each tells the student which ones matter.

    Words with digits are left out. As a text of its own, a private number would seem to be shared.
    """
    inputs = data.unlabelled_rows.inputs
    if inputs.pairs is not None or inputs.features:
        return []
    sample = inputs.texts[:: len(inputs) // WORDS_SAMPLE_ROWS + 1]
    counts = Counter(word for text in sample for word in set(spoken_words(text)) if word.isalpha())
    return sorted(counts, key=lambda word: (-counts[word], word))[:MOST_WORDS]


def _guesses(
    teachers: Mapping[int | None, Blend], job: Job, rows: np.ndarray, deadline: Deadline
) -> tuple[np.ndarray, dict[int | None, list[np.ndarray]]]:
    """Return as many of the rows as there is time for, and each teacher's probabilities for them, batch by batch.

    The teachers read shuffled texts, so that no text's word order reaches the student. They share each embedding.
    """
    found: dict[int | None, list[np.ndarray]] = {fold: [] for fold in teachers}
    if not len(rows):
        return rows, found
    (shuffled,) = shuffled_inputs(job.inputs, job.relations.text_chains, rows, len(rows), SHUFFLED_WORDS, shuffles=1)
    if WRITTEN:
        shuffled = job.inputs.take(rows)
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
    return rows[:done], found
