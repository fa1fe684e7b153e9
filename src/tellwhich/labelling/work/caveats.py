"""What a person should know about their own answers before trusting the figures."""

from tellwhich.base.display import quantity
from tellwhich.labelling.work.coding import Coding, Way
from tellwhich.labelling.work.draw import Draw

FEWEST_NOTED_TEXTS = 3  # One or two change no figure much.
TELLING_SKIPS = 0.1  # As a share of the sample.
TELLING_CHANGES = 0.1  # Of those that a search gave, and the draw then asked about.


def caveats(coding: Coding, draw: Draw) -> list[str]:
    return [*_on_gaps(draw), *_on_skips(draw), *_on_searches(coding, draw)]


def _on_gaps(draw: Draw) -> list[str]:
    if draw.held_back < FEWEST_NOTED_TEXTS:
        return []
    gaps = quantity(len(draw.gaps), "text")
    return [f"{draw.held_back:,} of your answers cannot test the model until you answer {gaps} more, under Label."]


def _on_skips(draw: Draw) -> list[str]:
    if draw.skipped < FEWEST_NOTED_TEXTS or draw.skipped <= TELLING_SKIPS * len(draw.sample):
        return []
    return [
        f"You skipped {draw.skipped:,} random texts. If those were the hard ones, the score is too high. "
        "A class such as “unclear” would count them."
    ]


def _on_searches(coding: Coding, draw: Draw) -> list[str]:
    unread = int((coding.ways == Way.SEARCHED).sum())
    if not unread:
        return []
    answers = filter(None, map(coding.answer_at, draw.sample.tolist()))
    were_right = [set(own.searched_as) <= set(own.classes or ()) for own in answers if own.searched_as is not None]
    changed = were_right.count(False)
    if changed < max(FEWEST_NOTED_TEXTS, TELLING_CHANGES * len(were_right)):
        return []
    return [
        f"You changed {changed:,} of the {len(were_right):,} labels from searches that you were asked about. The coded "
        f"file and its counts take the other {quantity(unread, 'label')} as they are, so look through them in History."
    ]
