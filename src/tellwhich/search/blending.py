"""Blending the candidates, and scoring the blend by recipes that were chosen without the rows that they score."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import combinations

import numpy as np

from tellwhich.base.threads import in_threads
from tellwhich.data.folds import assign_folds, regrouped
from tellwhich.data.origins import Origin
from tellwhich.evaluation.metrics import Outcome, StandIns
from tellwhich.families.protocol import Job
from tellwhich.predictors.recipe import Recipe
from tellwhich.search.contest import TrainedCandidate
from tellwhich.search.decisions import neglects_a_class
from tellwhich.search.lineup import Rung
from tellwhich.search.recipes import EVIDENCE_ROWS, RecipeChooser
from tellwhich.search.room import UNLIMITED, Room, too_large

MOST_SELECTIONS = 12  # Of the members, that are compared where not all of them fit in the file.
THREADS = 4  # One for the recipe that is kept, and one for each of the usual three parts.
THREADED_SCORES = 50_000  # Up to this many scores in all, the recipes are chosen in one thread.


@dataclass(frozen=True)
class Forgone:
    """The blend that there was no room for."""

    members: frozenset[int]
    file_bytes: float
    score: float


@dataclass(frozen=True)
class Blended:
    recipe: Recipe
    metric: str
    rows: np.ndarray  # Those that every member covers.
    outcome: Outcome  # For those rows, each by a recipe that was chosen without it.
    evidence_places: np.ndarray  # The places among them of one row for each set of near-duplicates.
    groupings: tuple[np.ndarray, ...]  # Of the evidence.
    weights: dict[int, float]  # Of the last stage's members, on a common scale.
    shares_asked: tuple[float, ...]  # The share of rows that reach each stage after the first.
    forgone: Forgone | None = None

    @cached_property
    def evidence(self) -> tuple[np.ndarray, Outcome]:
        """The rows that every figure about the model rests on, and their outcome."""
        outcome = replace(self.outcome.take(self.evidence_places), groupings=self.groupings)
        return self.rows[self.evidence_places], outcome


def blend_candidates(
    candidates: list[TrainedCandidate], job: Job, fold_of_row: np.ndarray, metric: str, room: Room = UNLIMITED
) -> Blended:
    """`metric` may be `auto`: micro-F1 for multi-label data, and accuracy unless that would ignore a rare class."""
    chooser = RecipeChooser.of(candidates, job, fold_of_row, metric)
    members = list(range(len(candidates)))
    blended = _widest_blend(chooser, members, metric == "auto")
    used = [candidates[member].predictor for member in blended.recipe.members]
    if room.holds(used):
        return blended
    _, outcome = blended.evidence
    smaller = _widest_blend(chooser, _best_that_fit(chooser, room), metric == "auto")
    forgone = Forgone(frozenset(blended.recipe.members), room.file_bytes(used), outcome.measure(smaller.metric))
    return replace(smaller, forgone=forgone)


def _widest_blend(chooser: RecipeChooser, members: list[int], may_change_metric: bool) -> Blended:
    blended = _blend(chooser, members)

    # Members that covered few rows and were dropped need not narrow the estimate.
    with_more_rows = [member for member in members if chooser.candidates[member].covered.sum() > len(blended.rows)]
    if set(blended.recipe.members) <= set(with_more_rows):
        members = with_more_rows
        blended = _blend(chooser, members)

    if may_change_metric and not chooser.job.multi_label:
        _, outcome = blended.evidence
        if neglects_a_class(outcome):
            return _blend(replace(chooser, metric="macro-f1"), members)
    return blended


def score_alone(chooser: RecipeChooser, member: int) -> float | None:
    """Return one candidate's score on its own, or None if it was scored only on hard rows."""
    candidate = chooser.candidates[member]
    if candidate.spared is not None:
        return None
    alone = replace(chooser, candidates=[replace(candidate, rung=Rung.NONE)])
    rows = candidate.evidence(chooser.job)
    return alone.outcome(alone.choose([0], rows).recipe, rows).measure(chooser.metric)


def _best_that_fit(chooser: RecipeChooser, room: Room) -> list[int]:
    """Return the members whose blend has the least log loss, of those that there is room for."""
    selections = _fullest_selections(chooser.candidates, room)
    rows = chooser.evidence([member for members in selections for member in members])

    def loss(members: list[int]) -> float:
        return chooser.outcome(chooser.choose(members, rows).recipe, rows).measure("log-loss")

    return min(selections, key=loss)


def _fullest_selections(candidates: list[TrainedCandidate], room: Room) -> list[list[int]]:
    """Return selections of the members that fit, and that no other could be added to. Those with most come first."""
    # The heads on one encoder have one cost, and come or go together.
    groups: dict[tuple[int, int], list[int]] = {}
    for member, candidate in enumerate(candidates):
        cost = candidate.predictor.cost
        groups.setdefault((cost, 0 if cost else member), []).append(member)

    def file_bytes(members: list[int]) -> float:
        return room.file_bytes([candidates[member].predictor for member in members])

    selections: list[list[int]] = []
    for size in range(len(groups), 0, -1):
        for chosen in combinations(groups.values(), size):
            members = sorted(member for group in chosen for member in group)
            is_new = not any(set(members) <= set(fuller) for fuller in selections)
            can_answer_every_text = not all(candidates[member].rung for member in members)
            if is_new and can_answer_every_text and file_bytes(members) <= room.most_bytes:
                selections.append(members)
            if len(selections) == MOST_SELECTIONS:
                return selections
    if not selections:
        raise too_large(min(map(file_bytes, groups.values())), room.most_bytes)
    return selections


def _blend(chooser: RecipeChooser, members: list[int]) -> Blended:
    """Choose a recipe on all the evidence, and rehearse that choice without each part of the rows to score it."""
    job = chooser.job
    rows = chooser.covered_rows(members)
    evidence_places = job.relations.one_per_text(rows)
    evidence = rows[evidence_places]

    parts = _parts(job, rows, _part_count(len(evidence), len(members)))
    without_each_part = [evidence[~part[evidence_places]] for part in parts]
    threads = THREADS if len(rows) * job.outputs * len(members) > THREADED_SCORES else 1
    choice, *rehearsals = in_threads(partial(chooser.choose, members), [evidence, *without_each_part], threads)

    return Blended(
        recipe=choice.recipe,
        metric=chooser.metric,
        rows=rows,
        outcome=_rehearsed_outcome(chooser, rows, parts, [rehearsal.recipe for rehearsal in rehearsals]),
        evidence_places=evidence_places,
        groupings=job.relations.groupings(evidence),
        weights=choice.weights,
        shares_asked=_shares_asked(chooser, choice.recipe, evidence),
    )


def _part_count(evidence_rows: int, members: int) -> int:
    """Each part costs a rehearsal, so there are more only where rows are scarce or there is more to choose."""
    if evidence_rows < EVIDENCE_ROWS:
        return 5
    return 2 if members == 1 else 3


def _parts(job: Job, rows: np.ndarray, count: int) -> list[np.ndarray]:
    """Return a mask over the rows for each part. Related rows stay together."""
    groups = regrouped(job.relations.groups[rows])
    if not groups.any():  # One fold was scored, and it holds one group.
        groups = regrouped(job.relations.originals[rows])
    part_of_row = assign_folds(job.targets.labels[rows], groups, count, job.seed)
    return [part_of_row == part for part in range(part_of_row.max() + 1)]


def _rehearsed_outcome(
    chooser: RecipeChooser, rows: np.ndarray, parts: list[np.ndarray], recipes: list[Recipe]
) -> Outcome:
    """Return the outcome of the rows, in their order, with each part decided by its own recipe."""
    job = chooser.job
    outcomes = [chooser.outcome(recipe, rows[part]) for recipe, part in zip(recipes, parts, strict=True)]
    order = np.argsort(np.concatenate([np.flatnonzero(part) for part in parts]))
    predicted = np.concatenate([outcome.predicted for outcome in outcomes])[order]
    probabilities = np.concatenate([outcome.probabilities for outcome in outcomes])[order]
    stand_ins = _stand_ins(job, chooser.fold_of_row, rows)
    return Outcome(job.targets.labels[rows], predicted, len(job.classes), probabilities, stand_ins=stand_ins)


def _stand_ins(job: Job, fold_of_row: np.ndarray, scored: np.ndarray) -> StandIns:
    scored_folds = fold_of_row[scored]
    took_turns = len(np.unique(scored_folds)) > 1
    if job.shards is not None and job.shards.rest:  # A fold is then a sliver of the file.
        return StandIns(1.0, took_turns)
    may_score = job.targets.origins == Origin.RANDOM
    weights = job.targets.weights / job.targets.weights.sum(dtype=float)
    held_out_share = float(np.bincount(fold_of_row, weights * may_score)[scored_folds].mean())
    # Where guesses do most of the teaching, the scored rows barely sway each other's predictions. Picks do not help
    # so, since a model of the scored rows chose them.
    share_of_people = weights[job.targets.origins != Origin.GUESSED].sum()
    return StandIns(1 - held_out_share, took_turns and share_of_people > 0.5)


def _shares_asked(chooser: RecipeChooser, recipe: Recipe, rows: np.ndarray) -> tuple[float, ...]:
    if not recipe.cuts:
        return ()
    _, last_stages = chooser.run(recipe, rows)
    return tuple(float(np.mean(last_stages > stage)) for stage in range(len(recipe.cuts)))
