"""Classes that were named, and that no row has yet. Calibration alone would learn never to give them."""

from dataclasses import replace

import numpy as np

from tellwhich.data.dataset import Dataset
from tellwhich.data.phrases import catch_alls
from tellwhich.families.protocol import Job
from tellwhich.predictors.recipe import Combination

CLAIMED_SHARE = 0.02  # Of the other classes' rows, which the rowless classes may wrongly take between them.


def rowless_classes(data: Dataset) -> list[str]:
    if not data.descriptions:
        return []
    return [label for label, rows in data.class_counts().items() if not rows and label in data.descriptions]


def in_need_of_room(job: Job) -> np.ndarray:
    """Say which classes are rowless, other than a catch-all. That nobody has needed it shows that it is rare."""
    is_named = np.array([label in job.descriptions for label in job.classes])
    if not is_named.any():
        return is_named
    return is_named & (job.targets.class_sizes() == 0) & ~np.array(catch_alls(job.classes, job.descriptions))


def with_room_for_rowless(combination: Combination, logits: np.ndarray, job: Job) -> Combination:
    """Raise the rowless classes as far as costs the others next to nothing. `logits` are of held-out rows."""
    rowless = in_need_of_room(job)
    if job.outputs == 1:  # The one logit is the second class's lead over the first.
        direction = np.array([1.0 if rowless[1] else -1.0])
        leads = logits[:, 0] * direction
    else:
        direction = rowless.astype(float)
        to_beat = 0 if job.multi_label else logits[:, ~rowless].max(axis=1)
        leads = logits[:, rowless].max(axis=1) - to_beat
    rise = max(0.0, -float(np.quantile(leads, 1 - CLAIMED_SHARE)))
    return replace(combination, bias=combination.bias + rise * direction)
