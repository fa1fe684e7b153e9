"""What has changed in rows that a model answers otherwise than it did in training, and what that does to a promise."""

from dataclasses import dataclass, replace

import numpy as np

from tellwhich.evaluation.intervals import Z
from tellwhich.evaluation.review import Automation, TrackRecord, least_confidence
from tellwhich.evaluation.shares.answers import Answers, MarkedAnswers, marks
from tellwhich.evaluation.shares.chance import normal_p_values
from tellwhich.evaluation.shares.correction import (
    LEAST_SHARE,
    NEEDLESS_PART,
    Correction,
    as_sure_as,
    can_correct,
    correction_for,
    weights_for_shares,
)
from tellwhich.evaluation.shares.screening import ALARM_P_VALUE, Screening

# A large file shows any change to be real, so it must also be worth a word.
NOTABLE_CHANGE = 0.05
NOTABLE_RARE_CHANGE, NOTABLE_RATIO = 0.02, 2.0
NOTABLE_UNFAMILIAR_GAIN = 0.03
NOTABLE_ACCURACY_LOSS = 0.03
IMAGINED_MISTAKES = 2  # Each predicted class is given so many, of rows that belong to the others by their usual shares.
# Of the mistakes that a target allows, the record may show so many, and the confidences may expect so many. On public
# sets, that kept the promise when a class of a few rows became half of a file.
SEEN_MISTAKES_SHARE, EXPECTED_MISTAKES_SHARE = 0.8, 0.4

Change = tuple[float, float]  # From training to these rows.


@dataclass(frozen=True, eq=False)
class Shift:
    """Each change is here only if it is both real and notable."""

    shares: dict[int, Change]  # By the label's place, the largest first.
    unfamiliar: Change | None
    accuracy: Change | None  # As it is to be expected.
    weights: np.ndarray | None = None  # They make the track record's rows like these, at their worst.
    growth: np.ndarray | None = None  # The most that each class's share may be, as a multiple of its usual one.

    @property
    def is_notable(self) -> bool:
        return bool(self.shares or self.unfamiliar or self.accuracy)

    def automation(self, record: TrackRecord, usual: Automation, labels: list[str]) -> Automation:
        """Raise the thresholds until the record, weighted to be like these rows, keeps the promise. None is lowered."""
        if usual.threshold is None or self.weights is None or not (self.shares or self.accuracy):
            return usual
        odds, confidence = np.ones(len(labels)), record.confidence
        if self.growth is not None:
            odds = _change_in_odds(record, self.growth)
            confidence = _with_odds_times(confidence, odds[record.predicted])
        lowest = _lowest_threshold(confidence, record.right, self.weights, usual.target)
        if lowest is None:
            return replace(usual, threshold=None, share=0.0, precision=None, labels={}, follows_file=True)
        thresholds = np.maximum(usual.threshold, _with_odds_times(np.array(lowest), 1 / odds))
        return record.automation_with(thresholds, usual.target, labels, self.weights)


def _lowest_threshold(confidence: np.ndarray, right: np.ndarray, weights: np.ndarray, target: float) -> float | None:
    """A record holds few of a rare class's mistakes, so the confidences themselves must promise as much as it does."""
    order = np.argsort(-confidence, kind="stable")
    confidence, right, weights = confidence[order], right[order], weights[order]
    allowed = (1 - target) * np.cumsum(weights)
    by_record = np.cumsum(~right * weights) <= SEEN_MISTAKES_SHARE * allowed
    by_confidence = np.cumsum((1 - confidence) * weights) <= EXPECTED_MISTAKES_SHARE * allowed
    passing = confidence[by_record & by_confidence & (confidence > least_confidence(target))]
    return float(passing[-1]) if len(passing) else None


def _with_odds_times(probabilities: np.ndarray, factors: np.ndarray) -> np.ndarray:
    return probabilities * factors / (probabilities * factors + 1 - probabilities)


def _change_in_odds(record: TrackRecord, growth: np.ndarray) -> np.ndarray:
    """A prediction's odds grow with its own class, and shrink with those that are mistaken for it."""
    assert record.truth is not None
    classes, wrong = len(growth), ~record.right
    usual = np.bincount(record.truth, minlength=classes) / len(record.truth)
    of_others = (usual @ growth - usual * growth) / np.maximum(1 - usual, LEAST_SHARE)
    of_mistakes = np.bincount(record.predicted[wrong], growth[record.truth[wrong]], classes)
    mistakes = np.bincount(record.predicted[wrong], minlength=classes)
    of_rivals = (of_mistakes + IMAGINED_MISTAKES * of_others) / (mistakes + IMAGINED_MISTAKES)
    return growth / of_rivals.clip(LEAST_SHARE)


def shift_of(
    track_record: TrackRecord,
    training_shares: np.ndarray,
    screening: Screening,
    decided: np.ndarray,
    confidence: np.ndarray,
    trained_share: float,
) -> Shift:
    """`training_shares` count every copy of a text, as a file does and the record does not."""
    unfamiliar: Change | None = float(np.mean(track_record.confidence == 0)), float(np.mean(confidence == 0))
    unfamiliar = _if_notable(unfamiliar, screening.unfamiliar_p_value, NOTABLE_UNFAMILIAR_GAIN)
    usual_error = 1 - float(track_record.right.mean())

    def accuracy_change(error: float, p_value: float) -> Change | None:
        is_notable = _if_notable((usual_error, error), p_value, NOTABLE_ACCURACY_LOSS)
        return (1 - usual_error, max(0.0, 1 - error)) if is_notable else None

    record = MarkedAnswers.of(track_record, len(training_shares))
    if record is None or not can_correct(record):
        return Shift({}, unfamiliar, accuracy_change(usual_error + screening.sureness_lost, screening.sureness_p_value))

    answers, ones = Answers(marks(decided, len(training_shares)), confidence), np.ones(len(decided))
    alike = as_sure_as(record, answers, ones)
    shares = correction_for(alike).shares_in(answers, ones)
    error = 1 - float(np.average(track_record.right, weights=alike.weights * weights_for_shares(alike, shares)))
    correction = correction_for(record)
    highest, growth = shares, None
    if track_record.truth is not None and not record.multi_label:
        # A class that the model knows badly may be far commoner than it seems.
        highest = shares + Z * np.sqrt(correction.doubt + correction.record_variance(shares[None], ones[:1])[0])
        growth = highest.clip(LEAST_SHARE) / record.shares.clip(LEAST_SHARE)
    weights = alike.weights * weights_for_shares(alike, highest)

    # The model hardly errs on a text that it was trained on, so such rows need no correction.
    needless = trained_share + NEEDLESS_PART * (1 - trained_share)
    corrected = shares - needless * (shares - answers.given.sum(axis=0) / len(answers))
    changes = _share_changes(record, correction, training_shares, corrected, screening)
    if screening.sureness_p_value < ALARM_P_VALUE:  # The record may have no rows as hard as these.
        error = max(error, usual_error + screening.sureness_lost)
    p_value = 0.0 if changes else screening.sureness_p_value
    return Shift(changes, unfamiliar, accuracy_change(error, p_value), weights, growth)


def _if_notable(change: Change | None, p_value: float, least_gain: float) -> Change | None:
    return change if change and p_value < ALARM_P_VALUE and change[1] - change[0] >= least_gain else None


def _share_changes(
    record: MarkedAnswers, correction: Correction, training_shares: np.ndarray, shares: np.ndarray, screening: Screening
) -> dict[int, Change]:
    """A label must be given more or less often, by more than the model's errors could explain."""
    usual = record.shares[None]
    of_one_row = usual * (1 - usual) + correction.row_variance(usual)
    (p_values,) = normal_p_values(shares - usual, of_one_row * (1 / screening.rows + 1 / record.independent_rows))
    is_real = np.maximum(p_values, screening.given_p_values) < ALARM_P_VALUE
    is_notable = _differ_notably(shares, record.shares) & _differ_notably(shares, training_shares)
    changed = sorted(np.flatnonzero(is_real & is_notable).tolist(), key=lambda own: -abs(shares - usual[0])[own])
    return {place: (float(usual[0, place]), float(shares[place])) for place in changed}


def _differ_notably(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    lower, higher = np.minimum(first, second), np.maximum(first, second)
    is_multiple = (higher - lower >= NOTABLE_RARE_CHANGE) & (higher >= NOTABLE_RATIO * lower)
    return (higher - lower >= NOTABLE_CHANGE) | is_multiple
