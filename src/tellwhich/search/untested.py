"""A model that no row can score: it has no estimate, its confidences are muted, and it promises nothing."""

import time
from dataclasses import replace

import numpy as np

from tellwhich.base.display import short_names
from tellwhich.base.progress import say, status
from tellwhich.base.version import VERSION
from tellwhich.data.dataset import Dataset
from tellwhich.data.origins import Origin
from tellwhich.evaluation.review import TrackRecord
from tellwhich.families.encoder.planning import USUAL_TOKENS
from tellwhich.families.protocol import NO_ROWS, Job
from tellwhich.features.privacy.shuffling import shuffled_inputs
from tellwhich.features.similarity.familiarity import KnownWords
from tellwhich.features.store import FeatureStore
from tellwhich.model.archive import stored_bytes
from tellwhich.model.checked import CheckedRows
from tellwhich.model.classifier import Model
from tellwhich.model.record import CandidateSummary, Plan, Record
from tellwhich.model.seen import SeenWords
from tellwhich.predictors import Predictor
from tellwhich.predictors.blend import Blend
from tellwhich.predictors.recipe import Combination, Recipe, Rule
from tellwhich.search.assembling import columns_of, planned_step
from tellwhich.search.contest import FOLDS
from tellwhich.search.lineup import Candidate
from tellwhich.search.options import Options
from tellwhich.search.students import Students
from tellwhich.teaching.course import Student, WithPool

# The scale of a member's scores is measured on so many texts, of at most so many characters together.
SCALE_ROWS, SCALE_CHARACTERS, FEWEST_SCALE_ROWS = 300, 40_000, 30
# With logits of this spread, the mean confidence was below the accuracy on nearly every set tried.
MUTED_SPREAD = 0.8
LEAST_SPREAD = 1e-6
SHOWN_SHARES, SHOWN_CHARACTERS = 12, 30


def train_untested(data: Dataset, options: Options, students: Students, started: float) -> Model:
    """With too few labels to choose by, each student has the share of the blend that its kind usually earns."""
    course = students.course
    assert course is not None
    job = course.job
    members, summaries = [], []
    for candidate in students.candidates:
        member, summary = _trained(candidate, course)
        members.append(member)
        summaries.append(summary)

    guesses = course.guesses(np.arange(len(data)), NO_ROWS)
    sample = _scale_sample(job, course.pool)
    trust = np.array([candidate.trust for candidate in students.candidates], float)
    blend = _by_trust(members, trust / trust.sum(), sample, job.multi_label)
    if job.multi_label:
        blend = _with_tags_as_often(blend, sample, share=float((guesses > 0.5).mean()))

    steps = tuple(planned_step(candidate.family, candidate.optional, course.name) for candidate in students.candidates)
    shares = guesses.mean(axis=0)
    record = Record(
        version=VERSION,
        rows=data.account.rows_used,
        scored_rows=0,
        class_counts=data.class_counts(),
        seconds=time.time() - started,
        plan=Plan(steps, options.seed, options.metric, FOLDS, FOLDS, students.encoders),
        candidates=tuple(summaries),
        baseline=None,
        notes=(*students.notes, _note_on_shares(data.classes, guesses, job.multi_label)),
        numeric_features=tuple(name for name, survey in data.account.surveys.items() if survey.numeric),
    )
    known_words, _ = KnownWords.fit(job.store, job.relations.distinct_rows(), shares)
    labelled = FeatureStore(data.inputs)
    model = Model(
        labels=list(data.classes),
        estimate=None,
        blend=blend,
        columns=columns_of(data),
        clean=data.inputs.clean,
        familiarity=known_words,
        track_record=TrackRecord.empty(),
        seen=SeenWords.of(labelled),
        record=record,
    )
    return without_score(model, data, sample)


def _trained(candidate: Candidate, course: WithPool) -> tuple[Predictor, CandidateSummary]:
    name = f"{candidate.family.describe()} {course.name}"
    status(f"Training {name}")
    started = time.perf_counter()
    student = Student(candidate.family, course)
    member = student.final_fit(np.flatnonzero(course.job.targets.origins != Origin.UNLABELLED)).predictor
    seconds = time.perf_counter() - started
    say(f"Trained {name} in {seconds:.1f} s.")
    return member, CandidateSummary(name, "in the blend", None, seconds, stored_bytes(member))


def _scale_sample(job: Job, rows: np.ndarray) -> FeatureStore:
    """The texts are shuffled, so that not even a scale depends on any one text's word order."""
    inputs = job.inputs.take(np.random.default_rng(job.seed).permutation(rows)[:SCALE_ROWS])
    fitting = int(np.searchsorted(np.cumsum(list(map(len, inputs.texts))), SCALE_CHARACTERS))
    inputs = inputs.take(range(min(len(inputs), max(FEWEST_SCALE_ROWS, fitting))))
    chains = np.arange(len(inputs) * (1 if inputs.pairs is None else 2)).reshape(len(inputs), -1)
    (shuffled,) = shuffled_inputs(inputs, chains, np.arange(len(inputs)), len(inputs), USUAL_TOKENS, shuffles=1)
    return FeatureStore(shuffled)


def _spread(scores: np.ndarray, multi_label: bool) -> float:
    """Classes that compete have no common level, and a single score has its own at zero."""
    if multi_label:
        scores = scores - scores.mean()
    elif scores.shape[1] > 1:
        scores = scores - scores.mean(axis=1, keepdims=True)
    return max(float(np.sqrt(np.mean(scores**2))), LEAST_SPREAD)


def _by_trust(members: list[Predictor], shares: np.ndarray, sample: FeatureStore, multi_label: bool) -> Blend:
    scores = [member.scores(sample) for member in members]
    outputs = scores[0].shape[1]
    weights = tuple(float(share) / _spread(own, multi_label) for share, own in zip(shares, scores, strict=True))
    stage = Combination(tuple(range(len(members))), weights, np.ones(outputs), np.zeros(outputs))
    return Blend(tuple(members), Recipe((stage,), (), Rule(np.zeros(outputs), multi_label)))


def _with_tags_as_often(blend: Blend, sample: FeatureStore, share: float) -> Blend:
    """A student of uncertain labels gives too few, so its threshold is set to give as many as its teacher did."""
    (stage,) = blend.recipe.stages
    lowered = replace(stage, bias=stage.bias - np.quantile(blend.logits(sample), 1 - share))
    return replace(blend, recipe=replace(blend.recipe, stages=(lowered,)))


def _note_on_shares(classes: list[str], guesses: np.ndarray, multi_label: bool) -> str:
    given = guesses > 0.5 if multi_label else guesses.argmax(axis=1)[:, None] == np.arange(len(classes))
    shares = given.mean(axis=0)
    largest = np.argsort(-shares, kind="stable")[:SHOWN_SHARES]
    names = short_names(classes, SHOWN_CHARACTERS)
    listed = ", ".join(f"{names[classes[place]]} {shares[place]:.0%}" for place in largest)
    others = f", and {len(classes) - SHOWN_SHARES:,} rarer classes" if len(classes) > SHOWN_SHARES else ""
    return f"Its own unchecked guesses at them: {listed}{others}."


def withdrawn_score(model: Model, data: Dataset, job: Job, notes: list[str]) -> Model:
    """Return a model that was chosen by rows which may not score it, less every figure that rests on them."""
    candidates = tuple(replace(candidate, score=None) for candidate in model.record.candidates)
    record = replace(model.record, scored_rows=0, baseline=None, candidates=candidates, notes=tuple(notes), trials=())
    return without_score(replace(model, record=record), data, _scale_sample(job, np.arange(len(job))))


def without_score(model: Model, data: Dataset, sample: FeatureStore) -> Model:
    record = replace(model.record, guessed_rows=data.count_of(Origin.GUESSED), picked_rows=data.count_of(Origin.PICKED))
    assert isinstance(model.familiarity, KnownWords)
    return replace(
        model,
        estimate=None,
        blend=_muted(model.blend, sample),
        familiarity=model.familiarity.distrustful(),
        track_record=TrackRecord.empty(),
        record=record,
        checked=CheckedRows.of(FeatureStore(data.inputs), data.origins),
    )


def _muted(blend: Blend, sample: FeatureStore) -> Blend:
    """Return a blend that makes the same decisions, in the same order of sureness, with modest probabilities."""
    recipe = blend.recipe
    offsets = recipe.rule.offsets
    factor = MUTED_SPREAD / _spread(blend.logits(sample) + offsets, recipe.rule.multi_label)
    stages = tuple(
        replace(stage, weights=tuple(factor * own for own in stage.weights), bias=factor * (stage.bias + offsets))
        for stage in recipe.stages
    )
    cuts = tuple(factor * cut for cut in recipe.cuts)
    return replace(blend, recipe=Recipe(stages, cuts, replace(recipe.rule, offsets=np.zeros_like(offsets))))
