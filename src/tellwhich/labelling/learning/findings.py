"""What one round of learning finds: a score, the shares, and the texts most worth asking about."""

from dataclasses import dataclass, field, replace

import numpy as np

from tellwhich.evaluation.intervals import Estimate, estimate
from tellwhich.evaluation.metrics import Outcome, StandIns, confidence_in, default_metric
from tellwhich.labelling.learning.pool import Pool
from tellwhich.labelling.learning.ridge import Decider, Lessons, unseen_scores
from tellwhich.labelling.learning.shares import shares_so_far
from tellwhich.labelling.work.coding import Coding, Way
from tellwhich.labelling.work.draw import Draw
from tellwhich.pages.share_charts import Range
from tellwhich.search.run import FEWEST_FAIR_ROWS
from tellwhich.workflow.predicting.picking import SHORTLIST_PER_PICK, falling_doubt, varied

# A round takes a few seconds with so many lessons. The finished model learns from every label.
MOST_LESSONS, MOST_SAMPLE_LESSONS = 2_500, 1_500
# Texts that one search found are much alike, and nobody has read them all. So only some teach, and each counts less.
SEARCHED_PER_CLASS, SEARCHED_WEIGHT = 100, 0.3
PICKS = 30  # More than a person gets through before the next round.
CURVE_DIVISORS = (8, 4, 2)
FEWEST_CURVE_LESSONS = 5


@dataclass(frozen=True, eq=False)
class Findings:
    revision: int  # Of the work that it learned from.
    # The places of the texts that are most worth asking about, best first, each with its likeliest answers.
    suggestions: dict[int, list[list[str]]] = field(default_factory=dict)
    lessons: int = 0  # Of those that were read one by one.
    has_meanings: bool = False
    estimate: Estimate | None = None
    tested_texts: int = 0
    curve: dict[int, float] = field(default_factory=dict)  # The score after so many answers.
    recent_gain: float = 0.0  # About what the later half of the answers added to the score.
    shares: dict[str, Range] | None = None  # By the class's id.


def lesson_places(coding: Coding) -> np.ndarray:
    """Return the texts to learn from: those that a search labelled, and then the others as they were answered."""
    answered = coding.answered()
    sample = Draw.of(coding).sample[:MOST_SAMPLE_LESSONS]
    read = np.flatnonzero(coding.ways == Way.READ)
    given = np.flatnonzero(np.isin(coding.ways, [Way.GIVEN, Way.GIVEN_AS_PICKED]))
    searched: dict[tuple[str, ...] | None, list[int]] = {}
    for place in np.flatnonzero(coding.ways == Way.SEARCHED).tolist():
        searched.setdefault(answered[place].classes, []).append(place)
    some_searched = sorted(place for places in searched.values() for place in places[:SEARCHED_PER_CLASS])
    best_first = dict.fromkeys([*sample.tolist(), *read.tolist(), *some_searched, *given.tolist()])
    kept = list(best_first)[:MOST_LESSONS]
    in_order = sorted(kept, key=lambda place: (answered[place].way != Way.SEARCHED, answered[place].action))
    return np.array(in_order, np.int64)


def find(coding: Coding, revision: int, pool: Pool, taught: np.ndarray, by_names: np.ndarray) -> Findings:
    """`taught` is as `lesson_places` gives it, and `by_names` has a row for each text of the pool."""
    class_ids = list(coding.classes)
    truth = _truth_of(coding, pool.places)
    rows = pool.rows_of(taught)
    is_searched = coding.ways[taught] == Way.SEARCHED
    lessons = Lessons(rows, truth[rows], np.where(is_searched, SEARCHED_WEIGHT, 1.0), pool.likeness_to(rows))
    read = int(np.count_nonzero(~is_searched))
    scores = unseen_scores(lessons, by_names)
    decider = Decider.fit(scores[rows], lessons.truth, coding.multi_label)
    probabilities, decided = decider.probabilities(scores), decider.decide(scores)

    picks = _most_useful(coding, pool, decider.margins(scores))
    suggestions = {int(pool.places[row]): _likeliest(scores[row], decided[row], class_ids) for row in picks}
    sample = Draw.of(coding).sample
    sample = sample[sample < pool.fair_texts]
    shares = shares_so_far(coding, sample, pool, probabilities, decided, truth)
    by_id = None if shares is None else dict(zip(class_ids, shares, strict=True))
    findings = Findings(revision, suggestions, read, bool(pool.views), tested_texts=len(sample), shares=by_id)
    if len(sample) < FEWEST_FAIR_ROWS:
        return findings

    tested = pool.rows_of(sample)
    answers = truth[tested] if coding.multi_label else truth[tested].argmax(axis=1)
    metric = default_metric(coding.multi_label)

    def outcome_of(decisions: np.ndarray) -> Outcome:
        return Outcome(answers, decisions[tested], len(class_ids), stand_ins=StandIns(took_turns=True))

    earlier = _earlier_decisions(lessons, read, by_names, coding.multi_label)
    curve = {size: outcome_of(own).measure(metric) for size, own in (earlier | {len(lessons): decided}).items()}
    fair = slice(pool.fair_texts)
    half_way = earlier[max(earlier)]
    gain = _expected_score(decided[fair], probabilities[fair]) - _expected_score(half_way[fair], probabilities[fair])
    return replace(findings, estimate=estimate(metric, outcome_of(decided)), curve=curve, recent_gain=gain)


def _earlier_decisions(lessons: Lessons, read: int, by_names: np.ndarray, multi_label: bool) -> dict[int, np.ndarray]:
    """Return what the model would decide after an eighth, a quarter and a half of the `read` lessons."""
    decisions = {}
    for divisor in CURVE_DIVISORS:
        if read // divisor >= FEWEST_CURVE_LESSONS:
            first = lessons.first(len(lessons) - read + read // divisor)
            scores = unseen_scores(first, by_names)
            decisions[len(first)] = Decider.fit(scores[first.rows], first.truth, multi_label).decide(scores)
    return decisions


def _truth_of(coding: Coding, places: np.ndarray) -> np.ndarray:
    """Return a boolean for each text and class. A text with no answer has none that is true."""
    columns = {class_id: column for column, class_id in enumerate(coding.classes)}
    truth = np.zeros((len(places), len(columns)), bool)
    for row in np.flatnonzero(coding.is_labelled[places]).tolist():
        answer = coding.answer_at(places[row])
        assert answer is not None and answer.classes is not None
        truth[row, [columns[own] for own in answer.classes]] = True
    return truth


def _likeliest(scores: np.ndarray, decision: np.ndarray, class_ids: list[str]) -> list[list[str]]:
    """Return a text's one likely set of labels or, where it takes one label, the two that are nearly tied."""
    if decision.ndim:
        return [[class_ids[column] for column in np.flatnonzero(decision)]]
    return [[class_ids[column]] for column in np.argsort(-scores)[:2]]


def _most_useful(coding: Coding, pool: Pool, margins: np.ndarray) -> list[int]:
    """Return rows of the pool on which the model is nearly tied, and which differ from each other."""
    rows = np.flatnonzero((pool.places >= coding.texts.reserved) & (coding.ways[pool.places] == Way.OPEN))
    shortlist = rows[np.lexsort([margins[rows], pool.are_odd(rows)])][: SHORTLIST_PER_PICK * PICKS]
    texts = [coding.texts.written[place] for place in pool.places[shortlist].tolist()]
    return shortlist[varied(texts, falling_doubt(len(texts)), PICKS)].tolist()


def _expected_score(decided: np.ndarray, probabilities: np.ndarray) -> float:
    """Return the accuracy or micro-F1 of some decisions, if the probabilities are right.

    It rests on every text, and so shows a small gain that the few tested ones cannot.
    """
    if decided.ndim == 1:
        return float(confidence_in(decided, probabilities).mean())
    return float(2 * probabilities[decided].sum() / (decided.sum() + probabilities.sum()))
