"""Several members as one model, with the costly ones asked only where the cheap ones are unsure."""

from dataclasses import dataclass

import numpy as np

from tellwhich.features.store import FeatureStore
from tellwhich.predictors import Predictor
from tellwhich.predictors.recipe import Recipe, ScoresOf


@dataclass(frozen=True, eq=False)
class Blend:
    members: tuple[Predictor | None, ...]  # One per candidate; None for those that the recipe does not use.
    recipe: Recipe

    @property
    def costly(self) -> bool:
        return any(member is not None and member.cost > 0 for member in self.members)

    def run(self, store: FeatureStore) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's logits, and the last stage that it reached."""

        def scorer(rows: np.ndarray) -> ScoresOf:
            part = store if len(rows) == len(store) else store.take(rows)
            return lambda place: self._member(place).scores(part)

        return self.recipe.run(len(store), scorer)

    def _member(self, place: int) -> Predictor:
        member = self.members[place]
        assert member is not None, "the recipe uses a member that was not kept"
        return member

    def logits(self, store: FeatureStore) -> np.ndarray:
        logits, _ = self.run(store)
        return logits

    def warm_up(self, store: FeatureStore) -> None:
        """Have every member load what it needs."""
        for member in filter(None, self.members):
            member.scores(store)

    def stage(self, number: int) -> "Blend":
        """Return one stage as a model of its own."""
        stage = self.recipe.stages[number]
        members = tuple(member if place in stage.members else None for place, member in enumerate(self.members))
        return Blend(members, Recipe(stages=(stage,), cuts=(), rule=self.recipe.rule))
