"""Several members as one model, with the costly ones asked only where the cheap ones are unsure."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tellwhich.data.inputs import Inputs
from tellwhich.evaluation.calibration import Combination
from tellwhich.evaluation.decisions import Rule
from tellwhich.predictors import Predictor


@dataclass(frozen=True, eq=False)
class Recipe:
    """How members' scores become logits and labels. A row that a stage decides by at least its cut stops there."""

    stages: tuple[Combination, ...]  # Cheapest first.
    cuts: tuple[float, ...]  # One for each stage but the last.
    rule: Rule

    @property
    def members(self) -> list[int]:
        return sorted({member for stage in self.stages for member in stage.members})

    def run(
        self, size: int, scorer: Callable[[np.ndarray], Callable[[int], np.ndarray]]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's logits and last stage. Given some rows, `scorer` returns a way to get a member's scores."""
        rows, reached = np.arange(size), np.zeros(size, int)
        known: dict[int, np.ndarray] = {}
        for number, stage in enumerate(self.stages):
            scores_of = scorer(rows)
            known |= {member: scores_of(member) for member in stage.members if member not in known}
            own = stage.logits(known.__getitem__)
            if number == 0:
                logits = own
            else:
                logits[rows], reached[rows] = own, number
            if number == len(self.cuts) or not (unsure := self.rule.margins(own) < self.cuts[number]).any():
                break
            rows, known = rows[unsure], {member: scores[unsure] for member, scores in known.items()}
        return logits, reached


@dataclass(frozen=True, eq=False)
class Blend:
    members: tuple[Predictor | None, ...]  # One per candidate; None for those that the recipe does not use.
    recipe: Recipe

    @property
    def costly(self) -> bool:
        return any(member is not None and member.cost for member in self.members)

    def run(self, inputs: Inputs) -> tuple[np.ndarray, np.ndarray]:
        def scorer(rows: np.ndarray) -> Callable[[int], np.ndarray]:
            # Members given the same Inputs share their embeddings.
            part = inputs if len(rows) == len(inputs) else inputs.take(rows)
            return lambda member: self.members[member].scores(part)  # type: ignore[union-attr]

        return self.recipe.run(len(inputs), scorer)

    def logits(self, inputs: Inputs) -> np.ndarray:
        return self.run(inputs)[0]

    def warm_up(self, inputs: Inputs) -> None:
        """Have every member load what it needs."""
        for member in filter(None, self.members):
            member.scores(inputs)

    def stage(self, number: int) -> "Blend":
        """Return one stage as a model of its own."""
        stage = self.recipe.stages[number]
        members = tuple(own if place in stage.members else None for place, own in enumerate(self.members))
        return Blend(members, Recipe((stage,), (), self.recipe.rule))
