"""Which rows matter to the next rung of the ladder, judging by the blend so far."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tellwhich.evaluation.metrics import Outcome
from tellwhich.families.encoder.planning import LEAST_USEFUL_ROWS, row_order
from tellwhich.families.protocol import Focus, Job
from tellwhich.predictors.recipe import Recipe
from tellwhich.search.contest import TrainedCandidate
from tellwhich.search.lineup import Rung
from tellwhich.search.recipes import RecipeChooser

# A row is unsure if its runner-up has odds of more than this against its label. The first encoder mends a far greater
# share of the mistakes before it than a later rung does, so it is worth asking where they are rarer.
FIRST_UNSURE_ODDS, LATER_UNSURE_ODDS = 1 / 24, 1 / 12
RANDOM_ONE_IN = 5  # Of the rows to learn from, so that a head also sees the classes that are seldom in doubt.


@dataclass(frozen=True)
class BlendSoFar:
    """The blend that some of a contest's candidates would make."""

    chooser: RecipeChooser

    @property
    def members(self) -> list[int]:
        return list(range(len(self.chooser.candidates)))

    @cached_property
    def rows(self) -> np.ndarray:
        """Those that it can be scored on."""
        return self.chooser.covered_rows(self.members)

    @cached_property
    def evidence(self) -> np.ndarray:
        return self.chooser.evidence(self.members)

    @cached_property
    def recipe(self) -> Recipe:
        return self.chooser.choose(self.members, self.evidence).recipe

    @cached_property
    def outcome(self) -> Outcome:
        return self.outcome_on(self.evidence)

    def outcome_on(self, rows: np.ndarray) -> Outcome:
        return self.chooser.outcome(self.recipe, rows)

    def margins(self) -> np.ndarray:
        """Return one for each of the job's rows. It is NaN if unknown, and infinite if no later rung could be asked."""
        recipe = self.recipe
        logits, last_stages = self.chooser.run(recipe, self.rows)
        margins = np.full(len(self.chooser.job), np.nan)
        margins[self.rows] = recipe.rule.margins(logits)
        # The other cuts are chosen again once the rungs are known, but a rung's own stays.
        if any(self.chooser.candidates[member].rung for member in recipe.members):
            margins[self.rows[last_stages < len(recipe.cuts)]] = np.inf
        return margins


@dataclass(frozen=True)
class Doubts:
    """The rows that a blend can be scored on, in a random order, and whether it is unsure of each."""

    rows: np.ndarray
    is_unsure: np.ndarray

    @classmethod
    def of(cls, blend: BlendSoFar, rung: Rung) -> "Doubts":
        order = row_order(blend.chooser.job)
        rows = order[np.isin(order, blend.rows)]
        margins = blend.margins()[rows]
        odds = FIRST_UNSURE_ODDS if rung == Rung.FIRST_ENCODER else LATER_UNSURE_ODDS
        is_unsure = margins < -np.log(odds)
        is_unsure[np.argsort(margins, kind="stable")[:LEAST_USEFUL_ROWS]] = True  # It takes so many to weigh a member.
        return cls(rows, is_unsure)

    def spared_by(self, candidate: TrainedCandidate) -> np.ndarray:
        """Return whether each row is sure, and comes before the first unsure one that the candidate did not score.

        With those that it scored, these are a fair sample of all the rows.
        """
        is_missed = self.is_unsure & ~candidate.scored[self.rows]
        is_reached = is_missed.cumsum() == 0
        spared = np.zeros(len(candidate.scored), bool)
        spared[self.rows[is_reached & ~self.is_unsure]] = True
        return spared


def focus_of(doubts: Doubts, ngrams: BlendSoFar) -> Focus:
    return Focus(_hardest_first(ngrams.chooser.job, ngrams.margins()), doubts.rows[doubts.is_unsure])


def _hardest_first(job: Job, margins: np.ndarray) -> np.ndarray:
    """Return every row, with those first that n-grams were least sure of, since an encoder adds most there.

    The margins must be those of n-grams, which know no order of words that only one text has. An encoder's would let
    that order decide which rows are learned from. They owe a little to the labels of the fold that will be scored, but
    margins made without those gave the same held-out scores, to 0.05 points.
    """
    order = row_order(job)
    fair = job.targets.may_score(order)
    if np.isnan(margins[fair]).any():  # One holdout was scored, and the rows to learn from are the others.
        return order
    at_random = np.arange(len(fair)) % RANDOM_ONE_IN == 0
    drawn, rest = np.split(fair, [np.count_nonzero(at_random)])
    in_turn = np.empty_like(fair)
    in_turn[at_random] = drawn
    in_turn[~at_random] = rest[np.argsort(margins[rest], kind="stable")]
    return np.concatenate([in_turn, order[len(fair) :]])
