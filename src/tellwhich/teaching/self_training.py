"""The course on which a run learns from its own guesses at the unlabelled rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tellwhich.base.deadline import Deadline, Skipped
from tellwhich.base.errors import InputError
from tellwhich.data.dataset import Dataset
from tellwhich.data.phrases import class_phrases
from tellwhich.families.encoder.embedding import Embedded
from tellwhich.families.encoder.family import FrozenEncoder
from tellwhich.families.encoder.planning import USUAL_TOKENS
from tellwhich.families.protocol import Job
from tellwhich.teaching.course import WithPool
from tellwhich.teaching.matching import Matcher, View
from tellwhich.teaching.pool import Pool, pool_of

# More unlabelled rows than these add next to nothing.
POOL_ROWS, POOL_ROWS_PER_CLASS, MOST_POOL_ROWS = 5000, 100, 20_000
HURRIED_POOL_ROWS, HURRIED_TOKENS = 300, 64  # Where there is no time for a usual plan.
FIRST_ENCODER_SHARE = 0.6  # Of the time, if there is a second, which takes half as long.
POOL_WEIGHT = 0.1  # Of a guessed row, beside a labelled one.
PHRASE_SHARE = 0.25  # What a class's phrase weighs, beside all the labelled rows of an average class.


@dataclass(frozen=True)
class SelfTraining:
    course: WithPool
    encoders: list[FrozenEncoder]  # Set so that they find their embeddings in the course's store.
    insight: list[float]  # For each, as `Matcher` has it.
    rows: int  # Of the user's unlabelled ones, how many it learns from,
    offered: int  # and how many differ.


def self_training(
    data: Dataset, encoders: Sequence[FrozenEncoder], deadline: Deadline, seed: int, cache: bool
) -> SelfTraining:
    """Raises `Skipped` or `InputError` if the first encoder cannot run. It does without any other that cannot."""
    most_rows = int(np.clip(POOL_ROWS_PER_CLASS * len(data.classes), POOL_ROWS, MOST_POOL_ROWS))
    pool = pool_of(data, most_rows, made_up=_phrases_as_texts(data), seed=seed)
    job = replace(pool.job, cache=cache, deadline=deadline)

    first, *others = encoders
    share = FIRST_ENCODER_SHARE if others else 1
    first_job = replace(job, deadline=Deadline.after(share * deadline.seconds_left))
    embeddings = [_embedded(_planned_for_pool(first, first_job, len(data)), first_job)]
    settled, embedded = embeddings[0]
    for other in others:
        same_rows = replace(other, rows=len(embedded.rows), max_tokens=settled.max_tokens)
        try:
            embeddings.append(_embedded(_planned(same_rows, job), job))
        except (Skipped, InputError):
            continue
    return _course(job, pool, len(data), embeddings)


def _phrases_as_texts(data: Dataset) -> list[str]:
    """For a class without rows, its own phrase may be the only text about it.

    The other classes' phrases go with it, or a student would learn that any bare phrase means that class.
    """
    if all(data.class_counts().values()):
        return []
    return list(filter(None, class_phrases(data.classes, data.descriptions)))


def _planned(encoder: FrozenEncoder, job: Job) -> FrozenEncoder:
    (planned,) = encoder.planned(job, fits=1)
    assert isinstance(planned, FrozenEncoder)
    return planned


def _planned_for_pool(encoder: FrozenEncoder, job: Job, labelled_rows: int) -> FrozenEncoder:
    """Rows are given up before tokens are, since a guess needs to see what a text is about."""
    try:
        return _planned(replace(encoder, max_tokens=encoder.max_tokens or USUAL_TOKENS), job)
    except Skipped:
        hurried = replace(encoder, max_tokens=encoder.max_tokens or HURRIED_TOKENS)
        return _planned(replace(hurried, rows=labelled_rows + HURRIED_POOL_ROWS), job)


def _embedded(encoder: FrozenEncoder, job: Job) -> tuple[FrozenEncoder, Embedded]:
    return encoder, encoder.embedded(job)


def _course(job: Job, pool: Pool, labelled_rows: int, embeddings: list[tuple[FrozenEncoder, Embedded]]) -> SelfTraining:
    """Every encoder takes the rows in one order, with the labelled ones first, but time may have stopped it sooner."""
    rows = min((embedded.rows for _, embedded in embeddings), key=len)
    unlabelled = rows[labelled_rows:]
    if not len(unlabelled):
        raise Skipped("it had time for only the labelled rows")
    views = [View(embedded.done.encoder, embedded.for_learning[: len(rows), -1]) for _, embedded in embeddings]
    job = replace(job, deadline=Deadline())  # The students take seconds, and without them all this would be wasted.
    matcher = Matcher(job, views, rows, unlabelled)
    is_users = np.isin(unlabelled, pool.texts)
    phrase_weight = max(POOL_WEIGHT, PHRASE_SHARE * labelled_rows / len(job.classes))
    course = WithPool(job, unlabelled, matcher, np.where(is_users, POOL_WEIGHT, phrase_weight))
    encoders = [encoder for encoder, _ in embeddings]
    return SelfTraining(course, encoders, matcher.insight.tolist(), int(is_users.sum()), pool.offered)
