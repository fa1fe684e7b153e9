"""Small experiments for the report: speed, typos, length, the surest mistakes, and what more labels would bring."""

import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tellwhich.base.deadline import Deadline
from tellwhich.data.cells import Tags
from tellwhich.data.inputs import Inputs
from tellwhich.data.labels import star_values
from tellwhich.evaluation.metrics import default_metric
from tellwhich.evaluation.scorecard import Scorecard
from tellwhich.families import family_named
from tellwhich.features.ngrams.words import spoken_words
from tellwhich.features.store import FeatureStore
from tellwhich.model.classifier import Model
from tellwhich.model.explaining import Explanation, explain
from tellwhich.predictors import Predictor
from tellwhich.predictors.blend import Blend
from tellwhich.predictors.recipe import Rule
from tellwhich.search.run import Run, TrainedModel, fresh
from tellwhich.workflow.evaluating import Evaluation
from tellwhich.workflow.exploring import Exploration, explore, profile
from tellwhich.workflow.suspecting import PredictedRows

# With no more than so many seconds left, an experiment is made smaller or left out.
FULL_PROFILE_SECONDS = 3
CURVE_SECONDS = 1.5
SPEED_SECONDS = 1

PROFILED_CHARACTERS = 1_000_000
HURRIED_PROFILED_CHARACTERS = 250_000

MOST_TIMED_ROWS = 2_000
TIMED_CHARACTERS = 300_000
COSTLY_TIMED_CHARACTERS = 3_000

TYPO_RATES = (0.0, 0.1, 0.3)
MOST_TYPO_ROWS = 1_000
FIRST_TYPO_BATCH_ROWS = 8  # Few, since the model's speed is not known yet.
FEWEST_TYPO_BATCH_ROWS = 4
MOST_TYPO_BATCH_GROWTH = 4
LONGEST_WORD = 24  # A longer run of characters is taken for text that is written without spaces.
UNSPACED_WORD_CHARACTERS = 6

# Words are counted in an even sample of about this size.
LENGTH_SAMPLE_ROWS = 5_000
LENGTH_SAMPLE_CHARACTERS = 3_000_000

CURVE_CHARACTERS = 12_000_000
FEWEST_CURVE_ROWS = 10
ONE_FOLD_CURVE_ROWS = 3_000  # From this many, only one fold is scored.
FEWEST_TRAINING_ROWS = 4

UnseenBy = Callable[[int], Blend | None]  # From a row to a blend that has not seen it, if there is one.


@dataclass(frozen=True)
class Mistake:
    row_id: int
    texts: tuple[str, ...]  # Two for a pair.
    label: str | Tags
    prediction: str | Tags
    confidence: float
    explanation: Explanation | None  # None if it is `late`, or if no blend is left that has not seen the row.
    late: bool  # Whether the time for explaining had run out.


@dataclass(frozen=True)
class TypoResult:
    accuracy_by_rate: dict[float, float]
    rows: int  # As many as there was time for.
    wanted_rows: int


@dataclass(frozen=True)
class LengthBand:
    fewest_words: int
    most_words: int
    rows: int
    accuracy: float


@dataclass(frozen=True)
class Weaknesses:
    """Where a model fails on rows that it has not seen."""

    predicted: PredictedRows
    mistakes: list[Mistake]
    typos: TypoResult | None
    length_bands: list[LengthBand]


@dataclass(frozen=True)
class TrainingFindings:
    model: TrainedModel
    scorecard: Scorecard
    profile: Exploration
    profile_is_late: bool  # Whether its wording is of fewer rows than usual, for lack of time.
    learning_curve: dict[int, float]  # A score for each number of training rows.
    curve_is_late: bool  # Whether it is empty for lack of time.
    texts_per_second: list[float | None]  # For each trained candidate; None where time ran out.
    weaknesses: Weaknesses


@dataclass(frozen=True)
class UntestedFindings:
    """Of a model that has no score."""

    model: TrainedModel
    profile: Exploration


@dataclass(frozen=True)
class EvaluationFindings:
    evaluation: Evaluation
    profile: Exploration | None = None  # None for bare predictions, which come without texts.
    weaknesses: Weaknesses | None = None  # None for those too, and where the score is withheld.


Findings = TrainingFindings | UntestedFindings | EvaluationFindings


def probe(result: Model | Evaluation, deadline: Deadline, most_mistakes: int) -> Findings:
    """Return all that a report says of a model fresh from `train`, or of the result of `evaluate`."""
    if isinstance(result, Model):
        return _probe_training(result, deadline, most_mistakes)
    return _probe_evaluation(result, deadline, most_mistakes)


def _probe_training(model: Model, deadline: Deadline, most_mistakes: int) -> TrainingFindings | UntestedFindings:
    trained = fresh(model, "Report on the result of evaluate instead.")
    run, data = trained.run, trained.data
    if run is None or model.estimate is None:
        mostly_labelled = len(data) > len(data.unlabelled_rows)
        return UntestedFindings(trained, explore(data if mostly_labelled else data.as_untagged()))
    rows, outcome = run.blended.evidence
    predicted = PredictedRows(run.data, rows, outcome, model.labels)
    scorecard = Scorecard(outcome, model.labels, star_values(model.labels), run.blended.metric)

    is_hurried = deadline.seconds_left <= FULL_PROFILE_SECONDS
    characters = HURRIED_PROFILED_CHARACTERS if is_hurried else PROFILED_CHARACTERS
    data_profile = profile(run.data, run.copies, run.job.relations.originals, characters)
    # The curve's rows must all be of one kind, or it would not show what more of them would bring.
    only_fair_rows = not (model.record.guessed_rows or model.record.picked_rows or data.account.uses_unlabelled)
    curve_is_late = only_fair_rows and deadline.seconds_left <= CURVE_SECONDS
    curve = _learning_curve(run) if only_fair_rows and not curve_is_late else {}
    speeds = [
        _texts_per_second(candidate.predictor, run.data.inputs) if deadline.seconds_left > SPEED_SECONDS else None
        for candidate in run.candidates
    ]
    mistakes = _surest_mistakes(predicted, lambda row: run.without(run.folds.of_row[row]), most_mistakes, deadline)
    typos = _typos_in_first_fold(run, rows, deadline)
    weaknesses = Weaknesses(predicted, mistakes, typos, _length_bands(predicted))
    profile_is_late = is_hurried and data_profile.wording_rows < data_profile.rows
    return TrainingFindings(trained, scorecard, data_profile, profile_is_late, curve, curve_is_late, speeds, weaknesses)


def _probe_evaluation(evaluation: Evaluation, deadline: Deadline, most_mistakes: int) -> EvaluationFindings:
    model = evaluation.model
    if evaluation.scored is None or model is None:
        return EvaluationFindings(evaluation)
    if evaluation.withheld:
        return EvaluationFindings(evaluation, explore(evaluation.scored.data))

    data = evaluation.scored.data.cleaned(model.clean)
    predicted = replace(evaluation.scored, data=data)
    data_profile = explore(data)
    mistakes = _surest_mistakes(predicted, lambda row: model.blend, most_mistakes, deadline)
    truth = predicted.outcome.truth
    if model.multi_label:
        truth = truth[:, : len(model.labels)]  # Labels that the model has never seen come after its own.
    typos = _accuracy_under_typos(model.blend, data.inputs.take(predicted.rows), truth, deadline)
    weaknesses = Weaknesses(predicted, mistakes, typos, _length_bands(predicted))
    return EvaluationFindings(evaluation, data_profile, weaknesses)


def _surest_mistakes(predicted: PredictedRows, unseen_by: UnseenBy, most: int, deadline: Deadline) -> list[Mistake]:
    """Return the wrong predictions with the highest confidence. Explaining them may take half of the time left."""
    if not most:
        return []
    explaining = Deadline.after(deadline.seconds_left / 2)
    outcome = predicted.outcome
    inputs = predicted.data.inputs
    confidence = outcome.confidence()
    wrong = np.flatnonzero(~outcome.right())
    surest_first = wrong[np.argsort(-confidence[wrong], kind="stable")]

    mistakes = []
    for place in surest_first[:most]:
        row = predicted.rows[place]
        late = explaining.seconds_left <= 0
        explanation = None if late else _explanation(unseen_by(row), inputs.take([row]), outcome.predicted[place])
        mistake = Mistake(
            row_id=int(predicted.data.rows.ids[row]),
            texts=inputs.parts_of(row),
            label=predicted.label(outcome.truth[place]),
            prediction=predicted.label(outcome.predicted[place]),
            confidence=float(confidence[place]),
            explanation=explanation,
            late=late,
        )
        mistakes.append(mistake)
    return mistakes


def _explanation(blend: Blend | None, row: Inputs, prediction: np.ndarray) -> Explanation | None:
    if blend is None:
        return None
    rule = blend.recipe.rule
    if rule.multi_label:
        prediction = prediction[: len(rule.offsets)]  # Leaves out labels that the model has never seen.
    return explain(blend, row, prediction)


def _rows_within(rows: np.ndarray, texts: Sequence[str], characters: int, fewest: int) -> np.ndarray:
    """Return as many of the first rows as together have under so many characters, but no fewer than `fewest`."""
    characters_so_far = np.cumsum([len(texts[row]) for row in rows])
    fitting = int(np.searchsorted(characters_so_far, characters))
    return rows[: max(fewest, fitting)]


def _texts_per_second(predictor: Predictor, inputs: Inputs) -> float:
    characters = COSTLY_TIMED_CHARACTERS if predictor.cost else TIMED_CHARACTERS
    shuffled = np.random.default_rng(0).permutation(len(inputs))
    rows = _rows_within(shuffled[:MOST_TIMED_ROWS], inputs.texts, characters, fewest=2)
    predictor.scores(FeatureStore(inputs.take(rows[:1])))  # Whatever it loads at its first use is not timed.
    sample = FeatureStore(inputs.take(rows))
    started = time.perf_counter()
    predictor.scores(sample)
    return len(rows) / (time.perf_counter() - started)


def _with_typos(text: str, rate: float, chance: random.Random) -> str:
    """Drop, double or swap a character in this share of the words."""

    def mistyped(word: str) -> str:
        if len(word) > LONGEST_WORD:
            starts = range(0, len(word), UNSPACED_WORD_CHARACTERS)
            return "".join(mistyped(word[start : start + UNSPACED_WORD_CHARACTERS]) for start in starts)
        if len(word) < 2 or chance.random() >= rate:
            return word
        place = chance.randrange(len(word) - 1)
        first, second = word[place], word[place + 1]
        typo = chance.choice([first, first + second + second, second + first])
        return word[:place] + typo + word[place + 2 :]

    return " ".join(map(mistyped, text.split(" ")))


def _typos_in_first_fold(run: Run, rows: np.ndarray, deadline: Deadline) -> TypoResult | None:
    """Those of the rows that are in the first fold are all new to one blend."""
    unseen = rows[run.folds.of_row[rows] == 0]
    blend = run.without(0)
    if blend is None or not len(unseen):
        return None
    return _accuracy_under_typos(blend, run.data.inputs.take(unseen), run.job.targets.labels[unseen], deadline)


def _accuracy_under_typos(blend: Blend, inputs: Inputs, truth: np.ndarray, deadline: Deadline) -> TypoResult:
    chance = random.Random(0)
    shuffled = np.random.default_rng(0).permutation(len(inputs))[:MOST_TYPO_ROWS]
    right_by_rate = dict.fromkeys(TYPO_RATES, 0)
    rows_done = 0
    batch_rows = FIRST_TYPO_BATCH_ROWS
    while rows_done < len(shuffled) and deadline.seconds_left > 0:
        started = time.perf_counter()
        rows = shuffled[rows_done : rows_done + batch_rows]
        batch = inputs.take(rows)
        for rate in TYPO_RATES:
            mistyped = [_with_typos(text, rate, chance) for text in batch.texts]
            right_by_rate[rate] += _count_right(blend, batch.reworded(mistyped, batch.pairs), truth[rows])
        rows_done += len(rows)

        # The next batch should take half of the time that is left.
        rows_per_second = len(rows) / (time.perf_counter() - started)
        affordable_rows = rows_per_second * deadline.seconds_left / 2
        batch_rows = int(np.clip(affordable_rows, FEWEST_TYPO_BATCH_ROWS, MOST_TYPO_BATCH_GROWTH * batch_rows))
    accuracy_by_rate = {rate: right / max(1, rows_done) for rate, right in right_by_rate.items()}
    return TypoResult(accuracy_by_rate, rows_done, wanted_rows=len(shuffled))


def _count_right(blend: Blend, inputs: Inputs, truth: np.ndarray) -> int:
    """A row with several labels is right only if all of them are."""
    decided = blend.recipe.rule.decide(blend.logits(FeatureStore(inputs)))
    agreed = (decided == truth).reshape(len(inputs), -1)
    return int(agreed.all(axis=1).sum())


def _length_bands(predicted: PredictedRows) -> list[LengthBand]:
    """Return the share right in each fifth of the texts by their number of words."""
    texts = predicted.data.inputs.take(predicted.rows).joined()
    characters = sum(map(len, texts))
    step = max(len(texts) // LENGTH_SAMPLE_ROWS, characters // LENGTH_SAMPLE_CHARACTERS) + 1
    lengths = np.array([len(spoken_words(text)) for text in texts[::step]])
    right = predicted.outcome.right()[::step]

    edges = np.unique(np.quantile(lengths, [0.2, 0.4, 0.6, 0.8]))
    band_of_text = np.searchsorted(edges, lengths)
    bands = []
    for band in np.unique(band_of_text):
        inside = band_of_text == band
        fewest, most = int(lengths[inside].min()), int(lengths[inside].max())
        bands.append(LengthBand(fewest, most, int(inside.sum()), float(right[inside].mean())))
    return bands


def _learning_curve(run: Run) -> dict[int, float]:
    """Return a quick linear model's held-out score when it learns from an eighth, a quarter, a half and all."""
    shuffled = np.random.default_rng(run.job.seed).permutation(len(run.job))
    sample = _rows_within(shuffled, run.job.inputs.texts, CURVE_CHARACTERS, FEWEST_CURVE_ROWS)
    job = run.job.take(sample)
    folds = replace(run.folds, of_row=run.folds.of_row[sample])
    scored_folds = np.unique(folds.of_row)
    if len(sample) >= ONE_FOLD_CURVE_ROWS:
        scored_folds = scored_folds[:1]

    training_by_fold = []
    held_by_fold = []
    for fold in scored_folds:
        training, held = folds.split(job, np.arange(len(sample)), fold)
        training_by_fold.append(training)
        held_by_fold.append(held[job.relations.one_per_text(held)])
    truth = job.targets.labels[np.concatenate(held_by_fold)]

    metric = run.blended.metric
    if job.multi_label or metric == "log-loss":  # Other metrics would need the scores to be calibrated.
        metric = default_metric(job.multi_label)
    learner = family_named("svm", {"epochs": 3}).learner(job)
    rule = Rule(np.zeros(job.outputs), job.multi_label)
    curve = {}
    for divisor in (8, 4, 2, 1):
        size = len(training_by_fold[0]) // divisor
        if size < max(FEWEST_TRAINING_ROWS, len(job.classes)):
            continue
        splits = zip(training_by_fold, held_by_fold, strict=True)
        scores = np.concatenate([learner.fit(training[:size], held).scores for training, held in splits])
        curve[size] = rule.outcome(truth, scores, with_probabilities=False).measure(metric)
    return curve
