"""Several members as one model, with the costly ones asked only where the cheap ones are unsure."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tellwhich.features.store import FeatureStore
from tellwhich.predictors import Predictor
from tellwhich.predictors.recipe import Recipe


@dataclass(frozen=True, eq=False)
class Blend:
    members: tuple[Predictor | None, ...]  # One per candidate; None for those that the recipe does not use.
    recipe: Recipe

    @property
    def costly(self) -> bool:
        return any(member is not None and member.cost for member in self.members)

    def run(self, store: FeatureStore) -> tuple[np.ndarray, np.ndarray]:
        def scorer(rows: np.ndarray) -> Callable[[int], np.ndarray]:
            part = store if len(rows) == len(store) else store.take(rows)
            return lambda member: self.members[member].scores(part)  # type: ignore[union-attr]

        return self.recipe.run(len(store), scorer)

    def logits(self, store: FeatureStore) -> np.ndarray:
        return self.run(store)[0]

    def warm_up(self, store: FeatureStore) -> None:
        """Have every member load what it needs."""
        for member in filter(None, self.members):
            member.scores(store)

    def stage(self, number: int) -> "Blend":
        """Return one stage as a model of its own."""
        stage = self.recipe.stages[number]
        members = tuple(own if place in stage.members else None for place, own in enumerate(self.members))
        return Blend(members, Recipe((stage,), (), self.recipe.rule))
