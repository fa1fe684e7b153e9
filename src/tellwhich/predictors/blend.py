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
    """How members' scores become logits and labels."""

    full: Combination
    rule: Rule
    cheap: Combination | None = None
    cut: float = 0.0  # A row that the cheap combination decides by at least this margin goes no further.

    @property
    def members(self) -> list[int]:
        return sorted({*self.full.members, *(self.cheap.members if self.cheap else ())})

    def logits(self, scores_of: Callable[[int, np.ndarray | None], np.ndarray]) -> np.ndarray:
        """`scores_of` gives a member's scores for some rows, or for all when given None."""
        if self.cheap is None:
            return self.full.logits(lambda member: scores_of(member, None))
        known = {member: scores_of(member, None) for member in self.cheap.members}
        logits = self.cheap.logits(known.__getitem__)
        unsure = np.flatnonzero(self.rule.margins(logits) < self.cut)
        if len(unsure):
            logits[unsure] = self.full.logits(lambda m: known[m][unsure] if m in known else scores_of(m, unsure))
        return logits


@dataclass(frozen=True, eq=False)
class Blend:
    members: tuple[Predictor | None, ...]  # One per candidate; None for those that the recipe does not use.
    recipe: Recipe

    @property
    def costly(self) -> bool:
        return any(member is not None and member.costly for member in self.members)

    def logits(self, inputs: Inputs) -> np.ndarray:
        parts: dict[bool, Inputs] = {True: inputs}

        def scores_of(member: int, rows: np.ndarray | None) -> np.ndarray:
            # Members given the same Inputs share their packed bytes and embeddings.
            if rows is not None and False not in parts:
                parts[False] = inputs.take(rows)
            predictor = self.members[member]
            assert predictor is not None
            return predictor.scores(parts[rows is None])

        return self.recipe.logits(scores_of)

    def warm_up(self, inputs: Inputs) -> None:
        """Have every member load what it needs."""
        for member in filter(None, self.members):
            member.scores(inputs)

    def cheap_part(self) -> "Blend | None":
        cheap = self.recipe.cheap
        return self.using(cheap) if cheap else None

    def using(self, combination: Combination) -> "Blend":
        """Return one stage of the cascade as a model of its own."""
        members = tuple(own if place in combination.members else None for place, own in enumerate(self.members))
        return Blend(members, Recipe(combination, self.recipe.rule))
