"""Choosing the members, their weights, the decision rule and the cascade's cut, and scoring that choice honestly."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tellwhich.base.threads import in_threads
from tellwhich.data.folds import assign_folds, regrouped
from tellwhich.evaluation.metrics import Outcome, StandIns, default_metric, merit
from tellwhich.families.protocol import Job
from tellwhich.model.archive import stored_bytes
from tellwhich.predictors.recipe import Combination, Recipe, Rule
from tellwhich.search.calibration import Calibrator
from tellwhich.search.contest import TrainedCandidate
from tellwhich.search.decisions import fit_rule, neglects_a_class

CALIBRATION_CELLS, CALIBRATION_ROWS = 250_000, 1500  # Weights are few, so a sample of this size settles them.
EVIDENCE_ROWS = 500  # With fewer, a difference between blends is noise: keep the members, and always ask them all.
CASCADE_LOSS = 0.0013  # Less than the 0.2 points promised, since the cut is chosen on the rows that measure it.
HANDY_BYTES = 79_500_000
WORTHWHILE_GAIN = 0.003  # The share of the log loss that a member must remove.


@dataclass(frozen=True)
class Blended:
    recipe: Recipe
    metric: str
    rows: np.ndarray  # Those that every member scored.
    outcome: Outcome  # For those rows, each by a recipe that was chosen without it.
    counted: np.ndarray  # The places among them of one row for each set of near-duplicates.
    groupings: tuple[np.ndarray, ...]  # Of the counted rows.
    shares: dict[int, float]
    asked: tuple[float, ...]  # The share of rows that reach each stage after the first.

    @cached_property
    def evidence(self) -> tuple[np.ndarray, Outcome]:
        """The rows that every figure about the model rests on, and their outcome."""
        return self.rows[self.counted], replace(self.outcome.take(self.counted), groupings=self.groupings)


def blend_entries(entries: list[TrainedCandidate], job: Job, fold_of_row: np.ndarray, metric: str) -> Blended:
    """`metric` may be `auto`: micro-F1 for multi-label data, and accuracy unless that would ignore a rare class."""
    chosen = default_metric(job.multi_label) if metric == "auto" else metric
    blender = Blender(entries, job, fold_of_row, chosen)
    members = list(range(len(entries)))
    blended = blender.blend(members)
    if len(smaller := _within_size(entries, members, blended.recipe.members)) < len(members):
        blended = blender.blend(members := smaller)
    # Members that scored few rows and were dropped need not narrow the estimate.
    full = [member for member in members if entries[member].scored.sum() > len(blended.rows)]
    if full and set(blended.recipe.members) <= set(full):
        blended = blender.blend(members := full)
    if metric == "auto" and not job.multi_label and neglects_a_class(blended.evidence[1]):
        return replace(blender, metric="macro-f1").blend(members)
    return blended


def _within_size(entries: list[TrainedCandidate], members: list[int], used: list[int]) -> list[int]:
    """Leave out the lesser of two slow networks, if that is what it takes to keep the model a handy size."""

    def size(chosen: list[int]) -> int:
        return stored_bytes([entries[member].predictor for member in used if member in chosen])

    costs = sorted({entries[member].predictor.cost for member in used} - {0})
    fewer = [member for member in members if entries[member].predictor.cost not in costs[:-1]]
    return fewer if len(costs) > 1 and size(fewer) <= HANDY_BYTES < size(members) else members


@dataclass(frozen=True)
class Blender:
    entries: list[TrainedCandidate]
    job: Job
    fold_of_row: np.ndarray
    metric: str

    def blend(self, members: list[int]) -> Blended:
        job = self.job
        rows = np.flatnonzero(np.logical_and.reduce([self.entries[member].scored for member in members]))
        counted = job.relations.one_per_text(rows)
        evidence = rows[counted]
        count = 5 if len(evidence) < EVIDENCE_ROWS else 2 if len(members) == 1 else 3
        groups = regrouped(job.relations.groups[rows])
        if not groups.any():  # One fold was scored, and it holds one group.
            groups = regrouped(job.relations.originals[rows])
        part_of = assign_folds(job.targets.labels[rows], groups, count, job.seed)
        parts = [part_of == part for part in range(part_of.max() + 1)]
        fitted_on = [evidence, *(evidence[~part[counted]] for part in parts)]
        threads = 4 if len(rows) * job.outputs * len(members) > 50_000 else 1
        (recipe, shares), *rehearsals = in_threads(lambda own: self.choose(members, own), fitted_on, threads)
        outcomes = [self.outcome(own, rows[part]) for (own, _), part in zip(rehearsals, parts, strict=True)]
        order = np.argsort(np.concatenate([np.flatnonzero(part) for part in parts]))
        predicted = np.concatenate([outcome.predicted for outcome in outcomes])[order]
        probabilities = np.concatenate([outcome.probabilities for outcome in outcomes])[order]
        outcome = Outcome(
            job.targets.labels[rows], predicted, len(job.classes), probabilities, stand_ins=self._stand_ins(rows)
        )
        reached = self._run(recipe, evidence)[1] if recipe.cuts else np.zeros(1)
        asked = tuple(float(np.mean(reached > stage)) for stage in range(len(recipe.cuts)))
        return Blended(recipe, self.metric, rows, outcome, counted, job.relations.groupings(evidence), shares, asked)

    def _stand_ins(self, scored: np.ndarray) -> StandIns:
        folds = self.fold_of_row
        streamed = self.job.shards is not None and bool(self.job.shards.rest)  # A fold is then a sliver of the file.
        learned_share = 1.0 if streamed else 1 - float(np.mean(np.bincount(folds)[folds[scored]])) / len(folds)
        return StandIns(learned_share, took_turns=len(np.unique(folds[scored])) > 1)

    def alone(self, member: int) -> float:
        """Return one candidate's score on its own."""
        rows = np.flatnonzero(self.entries[member].scored)
        rows = rows[self.job.relations.one_per_text(rows)]
        return self.outcome(self.choose([member], rows)[0], rows).measure(self.metric)

    def _run(self, recipe: Recipe, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return recipe.run(len(rows), lambda some: lambda member: self.entries[member].scores[rows[some]])

    def outcome(self, recipe: Recipe, rows: np.ndarray) -> Outcome:
        return recipe.rule.outcome(self.job.targets.labels[rows], self._run(recipe, rows)[0])

    def choose(self, members: list[int], rows: np.ndarray) -> tuple[Recipe, dict[int, float]]:
        job = self.job
        rows = rows[self._teachable(rows)]
        if not len(rows):
            plain = Combination(tuple(members), (1.0,) * len(members), np.ones(job.outputs), np.zeros(job.outputs))
            return Recipe((plain,), (), Rule(np.zeros(job.outputs), job.multi_label)), dict.fromkeys(members, 1.0)
        size = max(CALIBRATION_ROWS, CALIBRATION_CELLS // job.outputs * (1 + job.multi_label))
        sample = rows if len(rows) <= size else np.random.default_rng(job.seed).choice(rows, size, replace=False)
        scores = {member: self.entries[member].scores[sample] for member in members}
        trust = [entry.family.trust for entry in self.entries]
        calibrator = Calibrator(scores, job.targets.values[sample], trust, job.softmax)
        full, shares = self._pruned(calibrator, members, sample)
        logits = self._logits(full, rows)
        recipe = Recipe((full,), (), fit_rule(self.metric, logits, job.targets.labels[rows]))
        costs = {member: self.entries[member].predictor.cost for member in members}
        used = {costs[member] for member in full.members}
        levels = sorted((used | ({0} & set(costs.values()))) - {max(used)}, reverse=True)
        for step in range(1, len(levels) + 1 if len(rows) >= EVIDENCE_ROWS else 0):
            cheaper = [member for member in members if costs[member] == 0 or costs[member] in levels[step - 1 :]]
            floor = self._merit(recipe.rule, logits, rows) - CASCADE_LOSS * step / len(levels)
            recipe = self._with_earlier_stage(recipe, self._pruned(calibrator, cheaper, sample)[0], floor, rows)
        return recipe, shares

    def _teachable(self, rows: np.ndarray) -> np.ndarray:
        """Say which rows' classes are in more than one fold. The others were scored by models that never saw them."""
        if self.job.multi_label:
            return np.ones(len(rows), bool)
        targets, folds = self.job.targets.labels, self.fold_of_row
        present = np.zeros((len(self.job.classes), folds.max() + 1), bool)
        present[targets, folds] = True
        return present.sum(axis=1)[targets[rows]] > 1

    def _logits(self, combination: Combination, rows: np.ndarray) -> np.ndarray:
        return combination.logits(lambda member: self.entries[member].scores[rows])

    def _merit(self, rule: Rule, logits: np.ndarray, rows: np.ndarray) -> float:
        outcome = rule.outcome(self.job.targets.labels[rows], logits, with_probabilities=self.metric == "log-loss")
        return merit(self.metric, outcome.measure(self.metric))

    def _pruned(
        self, calibrator: Calibrator, members: list[int], rows: np.ndarray
    ) -> tuple[Combination, dict[int, float]]:
        """Drop the lightest member for as long as that costs next to nothing."""

        def merit_of(combination: Combination) -> float:
            logits = self._logits(combination, rows)
            return self._merit(fit_rule(self.metric, logits, self.job.targets.labels[rows]), logits, rows)

        combination, weights, loss = calibrator.fit(members)
        while len(weights) > 1:
            idle = [member for member, weight in weights.items() if weight < 0.02 * max(weights.values())]
            if not idle and len(rows) < EVIDENCE_ROWS:
                break
            dropped = idle or [min(weights, key=weights.__getitem__)]
            fewer = calibrator.fit([member for member in weights if member not in dropped], weights)
            cost = (fewer[2] - loss) / max(loss, 1e-9)
            # A member that helps the probabilities only slightly must also help the metric.
            helps = not idle and cost > WORTHWHILE_GAIN
            if helps and (cost > 3 * WORTHWHILE_GAIN or merit_of(fewer[0]) < merit_of(combination)):
                break
            combination, weights, loss = fewer
        return combination, weights

    def _with_earlier_stage(self, recipe: Recipe, stage: Combination, floor: float, rows: np.ndarray) -> Recipe:
        """Put a cheaper stage first, and lower its cut until the next step would take the merit under `floor`."""
        quick, later = self._logits(stage, rows), self._run(recipe, rows)[0]
        margins, found = recipe.rule.margins(quick), recipe
        for cut in np.quantile(margins, np.linspace(0.9, 0.025, 36)):
            if self._merit(recipe.rule, np.where((margins < cut)[:, None], later, quick), rows) < floor:
                break
            found = Recipe((stage, *recipe.stages), (float(cut), *recipe.cuts), recipe.rule)
        return found
