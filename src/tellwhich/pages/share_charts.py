"""Charts of shares with their intervals."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from tellwhich.pages.charts import (
    BOTTOM,
    HEIGHT,
    LEFT,
    RIGHT,
    TOP,
    WIDTH,
    Axis,
    Chart,
    breakable,
    framed,
    grid_lines,
    line,
    text,
)

MOST_LINES = 6  # The page has so many colours.
AXIS_CHARACTERS = 44  # So many fit along the foot of a chart, with gaps.
INSET = 18  # So that the first and the last period's names fit under their points.


class Range(NamedTuple):
    share: float
    low: float
    high: float


def ranges(title: str, caption: str, named: Sequence[tuple[str, Range]]) -> Chart:
    """Draw in HTML, which wraps long names and lays out any script."""
    full_bar = max(own.high for _, own in named) or 1
    bar = Markup(
        '<bdi>{}</bdi><span class="track" title="{:.1%} to {:.1%}"><i style="width:{:.1%}"></i>'
        '<b style="left:{:.1%};width:{:.1%}"></b></span><span>{:.1%}</span>'
    )
    drawn = [
        bar.format(breakable(name), low, high, share / full_bar, low / full_bar, (high - low) / full_bar, share)
        for name, (share, low, high) in named
    ]
    return Chart(title, caption, Markup('<div class="bars ranges">{}</div>').format(Markup().join(drawn)))


def trend(title: str, caption: str, named: Sequence[tuple[str, Mapping[str, Range]]]) -> Chart:
    """Draw a line with a band for each group. The periods that have rows are evenly spaced."""
    periods = sorted({period for _, by_period in named for period in by_period})
    y = Axis("", share=True)
    ticks = y.ticks(np.array([0, *(own.high for _, by_period in named for own in by_period.values())]))
    up = y.scale(ticks, HEIGHT - BOTTOM, TOP)
    places = np.linspace(LEFT + INSET, WIDTH - RIGHT - INSET, len(periods)).round(1).tolist()
    across = dict(zip(periods, places, strict=True))

    parts = grid_lines(y, ticks, up)
    step = math.ceil(len(periods) * (len(periods[0]) + 2) / AXIS_CHARACTERS)
    parts += [text(period, x=across[period], y=HEIGHT - BOTTOM + 16) for period in periods[::-step]]
    for place, (_, by_period) in enumerate(named):
        highs = [f"{across[period]},{up(own.high)}" for period, own in by_period.items()]
        lows = [f"{across[period]},{up(own.low)}" for period, own in by_period.items()]
        parts.append(Markup('<polygon class="band s{}" points="{}"/>').format(place, " ".join([*highs, *lows[::-1]])))
    for place, (_, by_period) in enumerate(named):
        parts.append(line(place, [(across[period], up(own.share)) for period, own in by_period.items()]))
    return Chart(title, caption, framed(title, parts), [name for name, _ in named] if len(named) > 1 else [])
