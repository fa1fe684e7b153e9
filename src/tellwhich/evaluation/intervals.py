"""How far a score can be trusted: 95% intervals and paired tests, in which related rows count as one draw."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from tellwhich.evaluation.metrics import LARGEST_LOSS, METRICS, Outcome, StandIns, shown

Z = 1.959964  # The normal distribution holds 95% within this many standard deviations.
SIGNIFICANCE = 0.05  # A difference with a lower p-value is taken to be real.
UNBOUNDED = ("log-loss", "mean absolute error")
# Rounds of resampling. They pin a standard error down to 9% and 4% of itself.
FEWEST_ROUNDS = 60
MOST_ROUNDS = 300
# In cross-validation two similar texts each decide the other's prediction, so their errors go together. On samples of
# public sets the variance was 1.2 to 1.8 times that of independent rows.
TURNS_VARIANCE = 1.5
LEARNING_POWER = 0.25  # Errors fall about as this power of the training rows, while more rows still help.
RESAMPLED_CELLS = 2e7  # Over all rounds: a fraction of a second's work.
NEGLIGIBLE_ERROR = 1e-9  # A smaller standard error is taken for rounding.


@dataclass(frozen=True)
class Estimate:
    """A score and its 95% interval, as fractions."""

    metric: str
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        value, low, high = (shown(self.metric, number) for number in (self.value, self.low, self.high))
        return f"{METRICS.get(self.metric, self.metric)} {value} (95% interval {low} to {high})"


@dataclass(frozen=True)
class Uncertainty:
    """A standard error, and how much it rests on."""

    error: float
    rows: int
    draws: float  # How many independent things of equal size the rows amount to.

    @property
    def one_draw(self) -> bool:
        """Whether the rows are all related, so that they cannot show how much a score varies."""
        return self.draws <= 1 < self.rows

    @property
    def freedom(self) -> float:
        """The degrees of freedom of Student's t, which allows for judging the error itself from few groups."""
        return math.inf if self.draws >= self.rows else max(1.0, self.draws - 1)

    @property
    def reach(self) -> float:
        """How many standard errors a 95% interval extends each way."""
        if math.isinf(self.freedom):
            return Z
        from scipy.special import stdtrit

        return float(stdtrit(self.freedom, 0.975))

    def rows_worth(self, share: float) -> float:
        """Return how many independent rows would pin a share down as closely (Korn and Graubard 1998)."""
        if self.one_draw:
            return 0.0
        varies = self.error > NEGLIGIBLE_ERROR and 0 < share < 1
        alike = share * (1 - share) / self.error**2 if varies else self.draws
        if math.isinf(self.freedom):
            return max(alike, 1)
        return min(alike, self.rows) * (Z / self.reach) ** 2


def effective_draws(groups: np.ndarray) -> float:
    """Return Kish's effective number of groups, which is lower than their count if some are much larger."""
    _, counts = np.unique(groups, return_counts=True)
    sizes = counts.astype(float)
    return float(sizes.sum() ** 2 / (sizes**2).sum())


def wilson(share: np.ndarray | float, rows: np.ndarray | float, z: float = Z) -> tuple[np.ndarray, np.ndarray]:
    """Return Wilson's score interval for a proportion."""
    centre = (share + z**2 / (2 * rows)) / (1 + z**2 / rows)
    half = z * np.sqrt(share * (1 - share) / rows + z**2 / (4 * rows**2)) / (1 + z**2 / rows)
    return np.maximum(0, centre - half), np.minimum(1, centre + half)


def interval(metric: str, value: float, uncertainties: list[Uncertainty], stand_ins: StandIns) -> Estimate:
    """Return a 95% interval. Its better end leaves room for what a model may gain on stand-ins that had fewer rows."""
    if stand_ins.took_turns:
        uncertainties = [replace(own, error=own.error * math.sqrt(TURNS_VARIANCE)) for own in uncertainties]
    errors_saved = 1 - stand_ins.learned_share**LEARNING_POWER
    if metric in UNBOUNDED:
        low, high = _bounds_of_loss(value, uncertainties)
        return Estimate(metric, value, low - errors_saved * low, high)
    low, high = _bounds_of_share(value, uncertainties)
    return Estimate(metric, value, low, high + errors_saved * (1 - high))


def _bounds_of_loss(value: float, uncertainties: list[Uncertainty]) -> tuple[float, float]:
    """Allow for the widest uncertainty, on a log scale so as to stay above zero."""
    ceiling = max(LARGEST_LOSS, value)
    if any(own.one_draw for own in uncertainties):
        return 0.0, ceiling
    margin = max(own.reach * own.error for own in uncertainties)
    factor = math.exp(min(margin / value, LARGEST_LOSS)) if value > 0 else 1.0
    return value / factor, min(value * factor, ceiling)


def _bounds_of_share(value: float, uncertainties: list[Uncertainty]) -> tuple[float, float]:
    """Allow for the widest uncertainty, by Wilson's interval so as to stay between zero and one."""
    rows = min(own.rows_worth(value) for own in uncertainties)
    low, high = wilson(value, rows) if rows else (0, 1)
    return min(value, float(low)), max(value, float(high))


def of_sum(influences: np.ndarray, groupings: tuple[np.ndarray, ...]) -> list[Uncertainty]:
    """Return the uncertainties of a score to which each row adds its influence. The influences sum to zero."""
    rows = len(influences)
    if not groupings:
        return [Uncertainty(math.sqrt((influences**2).sum()), rows, rows)]
    found = []
    for groups in groupings:
        _, numbered = np.unique(groups, return_inverse=True)
        sizes = np.bincount(numbered)
        # The jackknife over groups, which unlike the plain sum of squares is not too small where groups are few.
        without_each = np.bincount(numbered, influences) * rows / np.maximum(1, rows - sizes)
        variance = (without_each**2).sum() * (len(sizes) - 1) / len(sizes)
        found.append(Uncertainty(math.sqrt(variance), rows, effective_draws(groups)))
    return found


def of_mean(values: np.ndarray, groupings: tuple[np.ndarray, ...]) -> list[Uncertainty]:
    return of_sum((values - values.mean()) / len(values), groupings)


def _groupings_or_rows(outcome: Outcome) -> tuple[np.ndarray, ...]:
    """Where no rows are related, each is a group of its own."""
    return outcome.groupings or (np.arange(len(outcome)),)


def _by_resampling(score: Callable[[np.ndarray], float], outcome: Outcome) -> list[Uncertainty]:
    """Return the uncertainties of a score, which is a function of how much each row counts."""
    rounds = int(np.clip(RESAMPLED_CELLS / outcome.truth.size, FEWEST_ROUNDS, MOST_ROUNDS))
    found = []
    for groups in _groupings_or_rows(outcome):
        _, numbered = np.unique(groups, return_inverse=True)
        few_groups = bool(outcome.groupings) and 0 < numbered.max() < rounds
        error = _jackknife(score, numbered) if few_groups else _bootstrap(score, numbered, rounds)
        found.append(Uncertainty(error, len(outcome), effective_draws(groups)))
    return found


def _jackknife(score: Callable[[np.ndarray], float], groups: np.ndarray) -> float:
    """Return the standard error from leaving out each group. The bootstrap's is too small for a few uneven ones."""
    count = groups.max() + 1
    without_each = [score((groups != group).astype(float)) for group in range(count)]
    return float(np.std(without_each)) * math.sqrt(count - 1)


def _bootstrap(score: Callable[[np.ndarray], float], groups: np.ndarray, rounds: int) -> float:
    """Return the standard error from drawing the groups again, with replacement."""
    random = np.random.default_rng(0)
    count = groups.max() + 1
    scores = []
    for _ in range(rounds):
        times_drawn = np.bincount(random.integers(count, size=count), minlength=count)
        scores.append(score(times_drawn[groups].astype(float)))
    return float(np.std(scores))


def mean_estimate(metric: str, values: np.ndarray, outcome: Outcome) -> Estimate:
    """Return the mean of a value for each of the outcome's rows, with its interval."""
    return interval(metric, float(values.mean()), of_mean(values, outcome.groupings), outcome.stand_ins)


def estimate(metric: str, outcome: Outcome) -> Estimate:
    """Return a metric with its interval."""
    if metric == "accuracy":
        return mean_estimate(metric, outcome.right(), outcome)
    if metric == "log-loss":
        return mean_estimate(metric, outcome.losses(), outcome)
    uncertainties = _by_resampling(lambda weights: outcome.measure(metric, weights), outcome)
    return interval(metric, outcome.measure(metric), uncertainties, outcome.stand_ins)


def worth_of_a_row(outcome: Outcome) -> float:
    """Return each row's worth as evidence of how often predictions are right, where an independent row's is 1."""
    if not outcome.groupings:
        return 1.0
    right = outcome.right()
    accuracy = float(right.mean())
    independent_rows = min(own.rows_worth(accuracy) for own in of_mean(right, outcome.groupings))
    return independent_rows / len(outcome)


@dataclass(frozen=True)
class Difference:
    """How much better one set of predictions is than another on the same rows."""

    metric: str
    value: float
    low: float
    high: float
    p_value: float


def paired_difference(metric: str, first: Outcome, second: Outcome) -> Difference:
    """Compare accuracy by McNemar's exact test, and other metrics by resampling both alike."""
    value = first.measure(metric) - second.measure(metric)
    if metric == "accuracy":
        gains = first.right().astype(int) - second.right()
        uncertainties = of_mean(gains, first.groupings)
        p_value = max(_sign_test(np.bincount(groups, gains)) for groups in _groupings_or_rows(first))
    else:
        uncertainties = _by_resampling(
            lambda weights: first.measure(metric, weights) - second.measure(metric, weights), first
        )
        p_value = max(_t_test(value, own) for own in uncertainties)
    margin = max(math.inf if own.one_draw else own.reach * own.error for own in uncertainties)
    widest = LARGEST_LOSS if metric in UNBOUNDED else 1.0
    return Difference(metric, value, max(-widest, value - margin), min(widest, value + margin), p_value)


def _sign_test(gains: np.ndarray) -> float:
    """Return the chance of a lead this large, if each group's gain were as likely to be a loss.

    Where gains are all of one size, this is McNemar's exact test. Unequal ones amount to fewer tosses of the coin.
    """
    from scipy.special import betainc

    if not gains.any():
        return 1.0
    per_toss = (gains**2).sum() / np.abs(gains).sum()
    wins = gains[gains > 0].sum() / per_toss
    losses = -gains[gains < 0].sum() / per_toss
    fewer, more = sorted([wins, losses])
    return min(1.0, 2 * float(betainc(more, fewer + 1, 0.5)))


def _t_test(value: float, uncertainty: Uncertainty) -> float:
    from scipy.special import stdtr

    if uncertainty.draws <= 1 or not value:
        return 1.0
    standard_errors = abs(value) / max(uncertainty.error, 1e-12)
    return 2 * float(stdtr(uncertainty.freedom, -standard_errors))
