"""Choosing a recipe on some held-out rows: the members, their weights, the decision rule and the cascade's cuts."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from tellwhich.evaluation.metrics import Outcome, default_metric, merit
from tellwhich.families.protocol import Job
from tellwhich.predictors.recipe import Combination, Recipe, Rule
from tellwhich.search.calibration import WEIGHT_SPREAD, Calibration, Calibrator
from tellwhich.search.contest import TrainedCandidate
from tellwhich.search.decisions import fit_rule, plain_rule
from tellwhich.search.lineup import Rung
from tellwhich.search.pricing import worthwhile_cut
from tellwhich.search.rowless import in_need_of_room, with_room_for_rowless
from tellwhich.teaching.course import WithPool

# Weights are few, so a sample with this many scores from each member, and at least this many rows, settles them.
CALIBRATION_CELLS = 250_000  # Twice as many for multi-label data.
CALIBRATION_ROWS = 1500
EVIDENCE_ROWS = 500  # With fewer, a difference between blends is noise: keep the members, and always ask them all.
STUDENTS_WEIGHT_SPREAD = 0.25  # Students of one teacher differ little, so a few rows must not choose one of them.
IDLE_WEIGHT = 0.02  # A member with less than this share of the largest weight is dropped untested.
WORTHWHILE_GAIN = 0.003  # The share of the log loss that a member must remove, if it also helps the metric.
CLEAR_GAIN = 3 * WORTHWHILE_GAIN  # A member that removes more stays, whatever the metric says.
CASCADE_LOSS = 0.0013  # Less than the 0.2 points promised, since the cut is chosen on the rows that measure it.
PASSED_ON_SHARES = np.linspace(0.9, 0.025, 36)  # The shares of rows that a stage may pass on, as they are tried.
FEWEST_ASKED_ROWS = 100  # With fewer, a rung's weights cannot be told.
# A larger model must raise the held-out log-likelihood by so much, which three useless heads do one time in a hundred
# at most. It must also be expected to mend this share of all rows.
CLEAR_LOG_LIKELIHOOD = 5.7
CLEAR_MENDED_SHARE = 0.002


@dataclass(frozen=True)
class Choice:
    recipe: Recipe
    weights: dict[int, float]  # Of the last stage's members, on a common scale.


@dataclass(frozen=True)
class RecipeChooser:
    """Works from the candidates' out-of-fold scores. A member is named by its candidate's place."""

    candidates: list[TrainedCandidate]
    job: Job
    fold_of_row: np.ndarray
    metric: str

    @classmethod
    def of(cls, candidates: list[TrainedCandidate], job: Job, fold_of_row: np.ndarray, metric: str) -> "RecipeChooser":
        """`metric` may be `auto`."""
        return cls(candidates, job, fold_of_row, default_metric(job.multi_label) if metric == "auto" else metric)

    def covered_rows(self, members: list[int]) -> np.ndarray:
        """Return the rows that a blend of these members can be scored on."""
        return np.flatnonzero(np.logical_and.reduce([self.candidates[member].covered for member in members]))

    def evidence(self, members: list[int]) -> np.ndarray:
        """Return those rows, with only one of each set of near-duplicates."""
        rows = self.covered_rows(members)
        return rows[self.job.relations.one_per_text(rows)]

    def choose(self, members: list[int], rows: np.ndarray) -> Choice:
        rungs = {self.candidates[member].rung for member in members} - {Rung.NONE}
        off_ladder = self._on_rung(Rung.NONE, members)
        rows = self._teachable(rows)
        if not len(rows):
            return self._equal_weights(off_ladder)
        rows = self._in_proportion_to_weights(rows)
        sample = self._calibration_sample(rows)
        calibrator = self._calibrator(off_ladder, sample)
        full = self._pruned(calibrator, off_ladder, sample)
        rule = fit_rule(self.metric, self._logits(full.combination, rows), self.job.targets.labels[rows])
        choice = Choice(Recipe((full.combination,), (), rule), full.weights)
        for rung in sorted(rungs):
            choice = self._with_later_stage(choice, members, rung, rows)
        if len(rows) < EVIDENCE_ROWS:
            return choice

        recipe = choice.recipe
        logits, _ = self.run(recipe, rows)
        earlier_stages = self._members_of_earlier_stages(off_ladder, full.combination)
        for number, cheaper in enumerate(earlier_stages, 1):
            stage = self._pruned(calibrator, cheaper, sample).combination
            floor = self._merit(rule, logits, rows) - CASCADE_LOSS * number / len(earlier_stages)
            recipe = self._with_earlier_stage(recipe, stage, floor, rows)
        return Choice(recipe, choice.weights)

    def run(self, recipe: Recipe, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's logits and last stage.

        A rung scored the rows that one blend was unsure of, and another recipe may pass on a few more. Those keep the
        answer that they had, so they show none of its gain.
        """

        def scorer(places: np.ndarray) -> Callable[[int], np.ndarray]:
            return lambda member: self.candidates[member].scores[rows[places]]

        logits, last_stages = recipe.run(len(rows), scorer)
        unscored = np.isnan(logits[:, 0])
        if unscored.any():
            logits[unscored], _ = self.run(recipe.without_last_stage(), rows[unscored])
        return logits, last_stages

    def outcome(self, recipe: Recipe, rows: np.ndarray) -> Outcome:
        logits, _ = self.run(recipe, rows)
        return recipe.rule.outcome(self.job.targets.labels[rows], logits)

    def _on_rung(self, rung: Rung, members: list[int]) -> list[int]:
        return [member for member in members if self.candidates[member].rung == rung]

    def _teachable(self, rows: np.ndarray) -> np.ndarray:
        """Keep the rows whose class is in more than one fold. The others were scored by models that never saw it."""
        if self.job.multi_label:
            return rows
        labels = self.job.targets.labels
        present = np.zeros((len(self.job.classes), self.fold_of_row.max() + 1), bool)
        present[labels, self.fold_of_row] = True
        folds_of_class = present.sum(axis=1)
        return rows[folds_of_class[labels[rows]] > 1]

    def _in_proportion_to_weights(self, rows: np.ndarray) -> np.ndarray:
        """Return as many rows, each about as often as its weight says. Otherwise calibration would undo the weights."""
        weights = self.job.targets.weights[rows].astype(float)
        if np.ptp(weights) == 0:
            return rows
        # Evenly spaced marks on the running total, in a random order so that no pattern in the rows lines up with them.
        order = np.random.default_rng(self.job.seed).permutation(len(rows))
        marks = (np.arange(len(rows)) + 0.5) * weights.mean()
        return rows[order[np.searchsorted(weights[order].cumsum(), marks)]]

    def _equal_weights(self, members: list[int]) -> Choice:
        outputs = self.job.outputs
        stage = Combination(tuple(members), (1.0,) * len(members), np.ones(outputs), np.zeros(outputs))
        return Choice(Recipe((stage,), (), plain_rule(self.job)), dict.fromkeys(members, 1.0))

    def _calibration_sample(self, rows: np.ndarray) -> np.ndarray:
        size = CALIBRATION_CELLS // self.job.outputs
        if self.job.multi_label:
            size *= 2
        size = max(CALIBRATION_ROWS, size)
        if len(rows) <= size:
            return rows
        return np.random.default_rng(self.job.seed).choice(rows, size, replace=False)

    def _calibrator(self, members: list[int], rows: np.ndarray) -> Calibrator:
        scores = {member: self.candidates[member].scores[rows] for member in members}
        trust = [candidate.trust for candidate in self.candidates]
        only_students = all(self.candidates[member].course == WithPool.name for member in members)
        spread = STUDENTS_WEIGHT_SPREAD if only_students and len(members) > 1 else WEIGHT_SPREAD
        return Calibrator(scores, self.job.targets.values[rows], trust, self.job.softmax, spread)

    def _logits(self, combination: Combination, rows: np.ndarray) -> np.ndarray:
        return combination.logits(lambda member: self.candidates[member].scores[rows])

    def _merit(self, rule: Rule, logits: np.ndarray, rows: np.ndarray) -> float:
        outcome = rule.outcome(self.job.targets.labels[rows], logits, with_probabilities=self.metric == "log-loss")
        return merit(self.metric, outcome.measure(self.metric))

    def _merit_with_best_rule(self, combination: Combination, rows: np.ndarray) -> float:
        logits = self._logits(combination, rows)
        rule = fit_rule(self.metric, logits, self.job.targets.labels[rows])
        return self._merit(rule, logits, rows)

    def _pruned(self, calibrator: Calibrator, members: list[int], rows: np.ndarray) -> Calibration:
        """Drop idle members, and then the lightest one for as long as that loses next to nothing."""
        current = calibrator.fit(members)
        while len(current.weights) > 1:
            weights = current.weights
            least_weight = IDLE_WEIGHT * max(weights.values())
            idle = [member for member, weight in weights.items() if weight < least_weight]
            if idle:
                current = calibrator.fit([member for member in weights if member not in idle], weights)
                continue
            if len(rows) < EVIDENCE_ROWS:
                break
            lightest = min(weights, key=lambda member: weights[member])
            fewer = calibrator.fit([member for member in weights if member != lightest], weights)
            if self._is_better(current, fewer, rows):
                break
            current = fewer
        if in_need_of_room(self.job).any():
            logits = self._logits(current.combination, rows)
            return replace(current, combination=with_room_for_rowless(current.combination, logits, self.job))
        return current

    def _is_better(self, more: Calibration, fewer: Calibration, rows: np.ndarray) -> bool:
        """A member that helps the probabilities only slightly must also help the metric."""
        gain = (fewer.loss - more.loss) / max(more.loss, 1e-9)
        if gain > CLEAR_GAIN:
            return True
        if gain > WORTHWHILE_GAIN:
            merit_of_fewer = self._merit_with_best_rule(fewer.combination, rows)
            return merit_of_fewer < self._merit_with_best_rule(more.combination, rows)
        return False

    def _with_later_stage(self, choice: Choice, members: list[int], rung: Rung, rows: np.ndarray) -> Choice:
        """Put a rung's members last, for the rows that are still unsure, if they earn their place."""
        recipe = choice.recipe
        entrants = self._on_rung(rung, members)
        below = [member for member in members if member in recipe.members or not self.candidates[member].predictor.cost]
        logits, last_stages = self.run(recipe, rows)
        is_scored = np.logical_and.reduce([self.candidates[member].scored[rows] for member in below + entrants])
        can_be_asked = is_scored & (last_stages == len(recipe.cuts))
        asked, logits = rows[can_be_asked], logits[can_be_asked]
        if len(asked) < FEWEST_ASKED_ROWS:
            return choice

        sample = self._calibration_sample(asked)
        calibrator = self._calibrator(below + entrants, sample)
        stage = self._pruned(calibrator, below + entrants, sample)
        if not set(entrants) & set(stage.weights):
            return choice
        later_logits = self._logits(stage.combination, asked)
        cut, mended = worthwhile_cut(recipe.rule, logits, later_logits, rung)
        if not mended:
            return choice
        longer = Recipe((*recipe.stages, stage.combination), (*recipe.cuts, cut), recipe.rule)
        if rung >= Rung.LARGER_ENCODER:
            is_real = len(sample) * (calibrator.fit(below).loss - stage.loss) > CLEAR_LOG_LIKELIHOOD
            is_large = mended > CLEAR_MENDED_SHARE * len(rows)
            before, after = (self._merit(own.rule, self.run(own, rows)[0], rows) for own in (recipe, longer))
            if not (is_real and is_large and after > before):
                return choice
        return Choice(longer, stage.weights)

    def _members_of_earlier_stages(self, members: list[int], last_stage: Combination) -> list[list[int]]:
        """Return who may be in each stage before the last, working backwards: each does without the dearest so far.

        A member whose cost is slight may be in any stage, even if the last one has no use for it.
        """
        cost_of = {member: self.candidates[member].predictor.cost for member in members}
        costs = {cost_of[member] for member in last_stage.members}
        if 0 in cost_of.values():
            costs.add(0)
        stages = []
        while len(costs) > 1:
            costs.remove(max(costs))
            stages.append([member for member in members if cost_of[member] in costs])
        return stages

    def _with_earlier_stage(self, recipe: Recipe, stage: Combination, floor: float, rows: np.ndarray) -> Recipe:
        """Put a cheaper stage first, and lower its cut until the next step would take the merit under `floor`."""
        quick_logits = self._logits(stage, rows)
        later_logits, _ = self.run(recipe, rows)
        margins = recipe.rule.margins(quick_logits)
        found = recipe
        for cut in np.quantile(margins, PASSED_ON_SHARES):
            passed_on = margins < cut
            logits = np.where(passed_on[:, None], later_logits, quick_logits)
            if self._merit(recipe.rule, logits, rows) < floor:
                break
            found = Recipe((stage, *recipe.stages), (float(cut), *recipe.cuts), recipe.rule)
        return found
