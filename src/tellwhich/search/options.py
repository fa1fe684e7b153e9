"""What a run was asked for."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from tellwhich.base.deadline import Deadline
from tellwhich.data.dataset import Dataset
from tellwhich.model.record import Plan
from tellwhich.search.sharing import SharedColumn

# The time that is kept back from the contest, and the most of the budget that this may be.
FINISHING_SECONDS = 6
FINISHING_SECONDS_PER_SCORE = 4e-6
MOST_FINISHING_SHARE = 0.25


@dataclass(frozen=True)
class Options:
    """The options of `train`, checked and with their defaults settled."""

    budget_seconds: float = math.inf
    fast: bool = False
    families: tuple[str, ...] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    tune: bool = False
    metric: str = "auto"
    seed: int = 0
    cache: bool = True
    plan: Plan | None = None
    reserved_share: float = 0.0  # Of the budget, for work that follows the run.
    distil: bool = False
    shared: SharedColumn | None = None  # Where the run is for one of several label columns.
    max_size: float | None = None  # Of the model file, in MB.
    beside: tuple[object, ...] = ()  # The models of earlier label columns, which go in the same file,
    reserved_bytes: float = 0  # and what is kept for those of later ones.

    @property
    def most_bytes(self) -> float:
        return math.inf if self.max_size is None else self.max_size * 1e6

    def deadline(self, data: Dataset, started: float) -> Deadline:
        """Blending, saving and the report need time too, and more of it the more rows and classes there are."""
        budget_seconds = self.budget_seconds * (1 - self.reserved_share)
        finishing_seconds = FINISHING_SECONDS + FINISHING_SECONDS_PER_SCORE * len(data) * len(data.classes)
        return Deadline(started + budget_seconds - min(finishing_seconds, MOST_FINISHING_SHARE * budget_seconds))
