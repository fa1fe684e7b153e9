"""Small charts as inline SVG. Colours come from the page, so they follow dark mode."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from markupsafe import Markup

from tellwhich.base.display import name_as_html

# The drawing's size, and the margins around its plot. In SVG, y grows downwards.
WIDTH, HEIGHT = 360, 250
LEFT, RIGHT, TOP, BOTTOM = 48, 16, 10, 40
MARK_GAP = 8  # Between a marked point and its words.
MOST_POINTS = 150
MOST_DOTS = 12  # A line with more points is drawn without them.
MOST_STEPS = 5  # Along the span of an axis's values.
STEP_TOLERANCE = 0.01  # Rounding must not decide the size of a step,
TICK_TOLERANCE = 1e-9  # nor add a tick beyond a value that lies on one.

Values = Sequence[float] | np.ndarray
Series = Mapping[str, tuple[Values, Values]]  # Each line's name, with its x and y values.
Scale = Callable[[float], float]  # From a value to its coordinate in the drawing.


@dataclass(frozen=True)
class Axis:
    title: str
    share: bool = False  # Shown as a percentage.
    bounds: tuple[float, float] | None = None
    log: bool = False
    whole: bool = False  # Its ticks are whole numbers.

    def ticks(self, values: np.ndarray) -> list[float]:
        low, high = self.bounds or (float(values.min()), float(values.max()))
        if self.log:
            return _powers_of_ten(low, high)
        step = _round_step(max(high - low, self._least_span))
        first = math.floor(low / step + TICK_TOLERANCE)
        last = math.ceil(high / step - TICK_TOLERANCE)
        if first == last:
            first -= 1  # An axis needs two ticks.
        return [step * multiple for multiple in range(first, last + 1)]

    @property
    def _least_span(self) -> float:
        if self.share:
            return 0.02
        if self.whole:
            return 4  # Its step is one.
        return 1e-3

    def label(self, value: float) -> str:
        if self.share:
            return f"{round(100 * value, 2):g}%"
        if value >= 1e6:
            return f"{value / 1e6:g}M"
        if value >= 1e3:
            return f"{value / 1e3:g}k"
        return f"{round(value, 6):g}"

    def scale(self, ticks: list[float], start: float, end: float) -> Scale:
        bend = math.log if self.log else float
        low, high = bend(ticks[0]), bend(ticks[-1])
        return lambda value: round(start + (end - start) * (bend(value) - low) / (high - low), 1)


def _powers_of_ten(low: float, high: float) -> list[float]:
    first = math.floor(math.log10(low))
    last = math.ceil(math.log10(high * 1.001))  # Always above `high`, so that there are two ticks.
    return [10.0**power for power in range(first, last + 1)]


def _round_step(span: float) -> float:
    """Return the smallest round number of which a few cover the span."""
    power_of_ten = 10 ** math.floor(math.log10(span / MOST_STEPS))
    steps = [power_of_ten * times for times in (1, 2, 5, 10, 20)]
    return next(step for step in steps if step * (MOST_STEPS + STEP_TOLERANCE) >= span)


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    drawing: Markup
    legend: Sequence[str] = ()
    wide: bool = False  # Whether it takes the whole width of the page.


@dataclass(frozen=True)
class Mark:
    """A point of a chart that is picked out and named."""

    x: float
    y: float
    words: str


def lines(
    title: str, caption: str, series: Series, x: Axis, y: Axis, diagonal: bool = False, mark: Mark | None = None
) -> Chart:
    x_ticks = x.ticks(np.concatenate([xs for xs, _ in series.values()]))
    y_ticks = y.ticks(np.concatenate([ys for _, ys in series.values()]))
    across = x.scale(x_ticks, LEFT, WIDTH - RIGHT)
    up = y.scale(y_ticks, HEIGHT - BOTTOM, TOP)

    parts = grid_lines(y, y_ticks, up)
    for tick in x_ticks:
        parts.append(text(x.label(tick), x=across(tick), y=HEIGHT - BOTTOM + 16))
    parts.append(_axis_titles(x, y))
    if diagonal:
        parts.append(Markup('<path class="ideal" d="M{} {}L{} {}"/>').format(across(0), up(0), across(1), up(1)))
    for place, (xs, ys) in enumerate(series.values()):
        parts.append(line(place, _points(xs, ys, across, up)))
    if mark:
        parts.append(_marked_point(across(mark.x), up(mark.y), mark.words))

    legend = list(series) if len(series) > 1 else []
    return Chart(title, caption, framed(title, parts), legend)


def _marked_point(x: float, y: float, words: str) -> Markup:
    """A dashed line runs up through the point. The words keep clear of a line that falls to it from the left."""
    guide = Markup('<path class="ideal" d="M{} {}V{}"/>').format(x, HEIGHT - BOTTOM, TOP)
    dot = Markup('<circle cx="{}" cy="{}" r="5"/>').format(x, y)
    is_low = y > (TOP + HEIGHT - BOTTOM) / 2
    name = text(words, x=x - MARK_GAP, y=(TOP if is_low else y) + 2 * MARK_GAP, anchor="end")
    return Markup('<g class="series s1 marked">{}{}{}</g>').format(guide, dot, name)


def framed(title: str, parts: list[Markup]) -> Markup:
    frame = Markup('<svg viewBox="0 0 {} {}" role="img" aria-label="{}">{}</svg>')
    return frame.format(WIDTH, HEIGHT, title, Markup().join(parts))


def grid_lines(y: Axis, ticks: list[float], up: Scale) -> list[Markup]:
    parts = []
    for tick in ticks:
        parts.append(Markup('<path class="grid" d="M{} {}H{}"/>').format(LEFT, up(tick), WIDTH - RIGHT))
        parts.append(text(y.label(tick), x=LEFT - 5, y=up(tick) + 4, anchor="end"))
    return parts


def text(words: str, x: float, y: float, anchor: str = "middle") -> Markup:
    return Markup('<text x="{}" y="{}" text-anchor="{}">{}</text>').format(x, y, anchor, words)


def _axis_titles(x: Axis, y: Axis) -> Markup:
    middle_across = (LEFT + WIDTH - RIGHT) / 2
    middle_down = (TOP + HEIGHT - BOTTOM) / 2
    below = text(x.title, x=middle_across, y=HEIGHT - 4)
    beside = text(y.title, x=-middle_down, y=10)  # Once it is rotated, its x runs upwards.
    return below + Markup('<g transform="rotate(-90)">{}</g>').format(beside)


def line(place: int, points: list[tuple[float, float]]) -> Markup:
    """The line's place in its chart decides its colour."""
    path = " ".join(f"{x},{y}" for x, y in points)
    dots = Markup()
    if len(points) <= MOST_DOTS:
        dots = Markup().join(Markup('<circle cx="{}" cy="{}" r="3"/>').format(x, y) for x, y in points)
    return Markup('<g class="series s{}"><polyline points="{}"/>{}</g>').format(place, path, dots)


def _points(xs: Values, ys: Values, across: Scale, up: Scale) -> list[tuple[float, float]]:
    """Return a line's coordinates, with no point the same as the one before."""
    xs, ys = _sampled(np.asarray(xs, float), np.asarray(ys, float))
    points = [(across(x), up(y)) for x, y in zip(xs, ys, strict=True)]
    return [point for point, _ in groupby(points)]


def _sampled(xs: np.ndarray, ys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Keep points evenly along the curve's length, so that its corners survive."""
    if len(xs) <= MOST_POINTS:
        return xs, ys
    distances = np.r_[0, np.cumsum(_relative_moves(xs) + _relative_moves(ys))]
    even_distances = np.linspace(0, distances[-1], MOST_POINTS)
    all_but_last = np.searchsorted(distances, even_distances[:-1])
    kept = np.unique(np.r_[all_but_last, len(xs) - 1])
    return xs[kept], ys[kept]


def _relative_moves(values: np.ndarray) -> np.ndarray:
    """Return how far each value is from the one before, as a share of their whole range."""
    return np.abs(np.diff(values)) / (np.ptp(values) or 1)


def breakable(name: str) -> Markup:
    return Markup(name_as_html(name))  # That does its own escaping.


def bars(title: str, caption: str, values: Mapping[str, float], share: bool = False) -> Chart:
    """Draw in HTML, which wraps long names and lays out any script."""
    if share:
        full_bar, figure_format = 1.0, ".1%"
    else:
        full_bar, figure_format = max(values.values(), default=0) or 1, ","
    bar = Markup('<bdi>{}</bdi><span class="track"><i style="width:{:.1f}%"></i></span><span>{}</span>')
    drawn = [
        bar.format(breakable(name), 100 * value / full_bar, format(value, figure_format))
        for name, value in values.items()
    ]
    return Chart(title, caption, Markup('<div class="bars">{}</div>').format(Markup().join(drawn)))
