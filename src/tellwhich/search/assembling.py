"""Making a Model of a finished contest: its members, its estimate, and what it remembers."""

import time
from collections import Counter
from dataclasses import asdict, replace
from functools import partial
from itertools import chain

import numpy as np

from tellwhich.base.display import megabytes, quantity
from tellwhich.base.errors import listing
from tellwhich.base.threads import in_threads
from tellwhich.base.version import VERSION
from tellwhich.data.columns import Columns
from tellwhich.data.dataset import Dataset
from tellwhich.data.origins import Origin, counted_others
from tellwhich.data.shards import Shard
from tellwhich.evaluation.intervals import effective_draws, estimate
from tellwhich.evaluation.metrics import METRICS, commonest_guess, shown
from tellwhich.evaluation.review import TrackRecord
from tellwhich.families.protocol import Family, Job
from tellwhich.features.ngrams.packing import packed_store
from tellwhich.features.similarity.duplicates import form_rows
from tellwhich.features.similarity.familiarity import FAMILIAR, KnownWords
from tellwhich.features.store import FeatureStore
from tellwhich.model.archive import stored_bytes
from tellwhich.model.checked import CheckedRows
from tellwhich.model.classifier import Model
from tellwhich.model.record import (
    IN_EARLY_STAGE,
    OF_THE_BLEND,
    RARE_CLASS_NOTE,
    SKIPPED,
    CandidateSummary,
    Plan,
    PlannedCandidate,
    Record,
)
from tellwhich.model.seen import SeenWords
from tellwhich.predictors.blend import Blend
from tellwhich.search.blending import Blended, blend_candidates, score_alone
from tellwhich.search.contest import Contest, TrainedCandidate
from tellwhich.search.grading import graded_guesser
from tellwhich.search.lineup import Rung
from tellwhich.search.recipes import RecipeChooser
from tellwhich.search.room import enough_megabytes
from tellwhich.search.rowless import rowless_classes
from tellwhich.search.students import Students

FEW_GROUPS = 30  # With fewer, an interval is much wider than the rows suggest, and the user is told why.
FEW_ROWS = 5  # A class with fewer is seldom learned, and may well be missing from a test file.
MANY_COPIES = 0.05  # The share of scored rows from which the user is told that copies counted once.


def assemble(
    data: Dataset,
    store: FeatureStore,
    contest: Contest,
    students: Students,
    blended: Blended,
    asked_metric: str,
    started: float,
) -> tuple[Model, np.ndarray]:
    """Also return whether each row of the evidence would have been familiar, had it been new."""
    job = contest.job
    rows, outcome = blended.evidence
    expected = estimate(blended.metric, outcome)

    distinct = job.relations.distinct_rows()
    seen, class_counts = _of_every_row(data, store, job, distinct)
    shares = np.array([class_counts[label] for label in job.classes]) / data.account.rows_used
    if students.course:  # The labelled rows have the same places among all of its texts.
        taught = students.course.job
        known_words, strangeness = KnownWords.fit(taught.store, taught.relations.distinct_rows(), shares)
    else:
        known_words, strangeness = KnownWords.fit(store, distinct, shares)
    # An unfamiliar text is always marked for review, so it must not count towards what is automated.
    familiar = strangeness[rows] == FAMILIAR
    confidence = outcome.confidence() * familiar

    record = Record(
        version=VERSION,
        rows=data.account.rows_used,
        scored_rows=len(outcome),
        class_counts=class_counts,
        seconds=time.time() - started,
        plan=replace(_plan(contest, asked_metric), pool_encoders=students.encoders),
        candidates=_summaries(contest, blended, expected.value),
        baseline=commonest_guess(outcome.truth, outcome.classes).measure(blended.metric),
        notes=(
            *notes_on_members(data, contest, blended, asked_metric),
            *_notes_on_size(contest, blended),
            *_notes_on_origins(data),
            *_notes_on_rowless(data),
            *_notes_on_evidence(store, blended),
        ),
        trials=tuple(contest.trials),
        numeric_features=tuple(name for name, survey in data.account.surveys.items() if survey.numeric),
        guessed_rows=data.count_of(Origin.GUESSED),
        picked_rows=data.count_of(Origin.PICKED),
        guesser=graded_guesser(data, blended),
    )
    has_other_origins = data.count_of(Origin.RANDOM) < len(data)  # Otherwise `seen` says all that `checked` would.
    model = Model(
        labels=list(job.classes),
        estimate=expected,
        blend=_blend(contest, blended),
        columns=columns_of(data),
        clean=data.inputs.clean,
        familiarity=known_words.calibrated(outcome, strangeness[rows]),
        track_record=TrackRecord.of(outcome, confidence),
        seen=seen,
        record=record,
        checked=CheckedRows.of(store, data.origins) if has_other_origins and not data.account.sampled else None,
    )
    return model, familiar


def _blend(contest: Contest, blended: Blended) -> Blend:
    used = blended.recipe.members
    members = [candidate.predictor if place in used else None for place, candidate in enumerate(contest.trained)]
    return Blend(tuple(members), blended.recipe)


def columns_of(data: Dataset) -> Columns:
    columns = data.account.columns
    if data.rows.groups is not None and not columns.group:
        return replace(columns, group="group")  # Groups from Python have no name, but a plan must know of them.
    return columns


def planned_step(family: Family, optional: bool, course: str, rung: Rung = Rung.NONE) -> PlannedCandidate:
    return PlannedCandidate(family.name, asdict(family), optional, course, int(rung))


def _plan(contest: Contest, asked_metric: str) -> Plan:
    planned = tuple(planned_step(own.family, own.optional, own.course, own.rung) for own in contest.trained)
    return Plan(planned, contest.job.seed, asked_metric, contest.folds.count, contest.folds.scored)


def _of_every_row(
    data: Dataset, store: FeatureStore, job: Job, distinct: np.ndarray
) -> tuple[SeenWords, dict[str, int]]:
    """Return what recognises the training rows, and each class's number of them, in memory or not."""
    seen = SeenWords.prepared(store, distinct, data.account.rows_used)
    hashes = [seen.hashes_of(store)]
    sizes = job.targets.class_sizes()
    counts = Counter(dict(zip(job.classes, sizes.tolist(), strict=True)))
    if job.shards:
        for handle in job.shards.workers.map(_of_shard, job.shards.rest, seen, job.multi_label):
            more_hashes, more_counts = handle.result()
            hashes.append(more_hashes)
            counts.update(more_counts)
    return seen.holding(hashes), dict(counts)


def _of_shard(shard: Shard, seen: SeenWords, multi_label: bool) -> tuple[np.ndarray, Counter]:
    labels = chain.from_iterable(shard.labels) if multi_label else shard.labels
    return seen.hashes_of(packed_store(shard.inputs)), Counter(labels)


def _summaries(contest: Contest, blended: Blended, blend_score: float) -> tuple[CandidateSummary, ...]:
    if len(contest.trained) > 1:
        chooser = RecipeChooser(contest.trained, contest.job, contest.folds.of_row, blended.metric)
        scores = in_threads(partial(score_alone, chooser), range(len(contest.trained)))
    else:
        scores = [blend_score]
    summaries = [
        CandidateSummary(
            candidate.name,
            _part_in_blend(place, contest.trained, blended),
            scores[place],
            candidate.seconds,
            stored_bytes(candidate.predictor),
            candidate.curves,
        )
        for place, candidate in enumerate(contest.trained)
    ]
    summaries += [CandidateSummary(skipped.name, SKIPPED) for skipped in contest.skipped]
    return tuple(summaries)


def _part_in_blend(member: int, candidates: list[TrainedCandidate], blended: Blended) -> str:
    if member not in blended.recipe.members:
        if blended.forgone and member in blended.forgone.members:
            return "no room for it"
        rung = candidates[member].rung
        rung_joined = any(candidates[other].rung == rung for other in blended.recipe.members)
        return "no clear gain" if rung >= Rung.LARGER_ENCODER and not rung_joined else "added nothing"
    if member not in blended.weights:
        return IN_EARLY_STAGE
    if len(blended.weights) == 1:
        return "chosen"
    share = blended.weights[member] / sum(blended.weights.values())
    return f"{share:.0%} {OF_THE_BLEND}"


def notes_on_members(data: Dataset, contest: Contest, blended: Blended, asked_metric: str) -> list[str]:
    notes = list(contest.notes)
    notes += [f"Skipped {skipped.name}: {skipped.reason}" for skipped in contest.skipped]
    members_notes = [note for member in blended.recipe.members for note in contest.trained[member].notes]
    notes += dict.fromkeys(members_notes)
    if any(trained.spared is not None for trained in contest.trained):
        notes.append("An encoder with no score of its own was tested only on texts that the others were unsure of.")
    if blended.shares_asked:
        notes.append(_note_on_cascade(blended.shares_asked))
    if asked_metric == "auto" and blended.metric == "macro-f1":
        notes.append(RARE_CLASS_NOTE)
    if data.account.sampled:
        subject = "It"
        if contest.trained[0].family.streams:
            subject = "The linear model learned from every row; any other members"
        notes.append(f"The file is too large for memory. {subject} learned from a random {len(data):,}.")
    return notes


def _notes_on_size(contest: Contest, blended: Blended) -> list[str]:
    """Say what the cap on the file has cost, and what its largest part has bought."""
    metric = blended.metric
    notes = []
    if forgone := blended.forgone:
        size = enough_megabytes(forgone.file_bytes)
        notes.append(f"With --max-size {size}, its {METRICS[metric]} would have been {shown(metric, forgone.score)}.")
    members = [contest.trained[member] for member in blended.recipe.members]
    top_rung = max(member.rung for member in members)
    if top_rung >= Rung.LARGER_ENCODER:
        slowest_bytes = stored_bytes([member.predictor for member in members if member.rung == top_rung])
        # The blend is chosen and scored afresh, since this one's figure without its last stage would flatter it.
        below = [candidate for candidate in contest.trained if candidate.rung < top_rung]
        _, without = blend_candidates(below, contest.job, contest.folds.of_row, metric).evidence
        notes.append(
            f"The slowest members take {megabytes(slowest_bytes)}. Without them, as --max-size would leave it, its "
            f"{METRICS[metric]} would be about {shown(metric, without.measure(metric))}."
        )
    return notes


def _note_on_cascade(shares_asked: tuple[float, ...]) -> str:
    note = f"The slow members are asked about only the least sure {shares_asked[0]:.0%} of texts"
    if len(shares_asked) > 1:
        note += f", and the slowest about {shares_asked[-1]:.0%}"
    return f"{note}."


def _notes_on_rowless(data: Dataset) -> list[str]:
    if rowless := rowless_classes(data):
        return [f"No row has the label {listing(rowless, 4)}, so the score does not say how well that is found."]
    return []


def _notes_on_origins(data: Dataset) -> list[str]:
    others = counted_others(data.origins)
    if not others:
        return []
    fair = quantity(data.count_of(Origin.RANDOM), "row")
    return [f"The score rests on the {fair} drawn at random. The {others} rows teach the model, but cannot test it."]


def _notes_on_evidence(store: FeatureStore, blended: Blended) -> list[str]:
    rows, outcome = blended.evidence
    notes = []
    if in_form := int(form_rows(store)[rows].sum()):
        notes.append(
            f"{in_form:,} of the scored rows follow a form that differs only in its numbers. The score assumes that "
            "new texts will follow the same forms; if they will not, name each row's form with --group."
        )
    if len(outcome) < (1 - MANY_COPIES) * len(blended.rows):
        texts = quantity(len(outcome), "different text")
        notes.append(f"Copies and near-copies count once: the {len(blended.rows):,} scored rows hold {texts}.")
    sizes = outcome.tally().support
    tiny_classes = int(np.count_nonzero((sizes > 0) & (sizes < FEW_ROWS)))
    if tiny_classes and blended.metric in ("macro-f1", "balanced-accuracy"):
        classes = quantity(tiny_classes, "class", "classes")
        notes.append(
            f"{classes} with under {FEW_ROWS} scored rows count as much as the others, so a test file without them "
            "will score higher."
        )
    for groups in outcome.groupings:
        if effective_draws(groups) < FEW_GROUPS:
            number = quantity(len(np.unique(groups)), "group")
            notes.append(f"The scored rows come from {number}, too few or too uneven for a narrow interval.")
    return notes
