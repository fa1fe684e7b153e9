"""Small charts as inline SVG. Colours come from the page, so they follow dark mode."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from markupsafe import Markup

WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 360, 250, 48, 16, 10, 40
MOST_POINTS = 150
Series = Mapping[str, tuple[Sequence[float] | np.ndarray, Sequence[float] | np.ndarray]]


@dataclass(frozen=True)
class Axis:
    title: str
    share: bool = False  # Shown as a percentage.
    bounds: tuple[float, float] | None = None
    log: bool = False
    whole: bool = False

    def ticks(self, values: np.ndarray) -> list[float]:
        low, high = self.bounds or (float(values.min()), float(values.max()))
        if self.log:
            return [
                10.0**power for power in range(math.floor(math.log10(low)), math.ceil(math.log10(high * 1.001)) + 1)
            ]
        span = max(high - low, 0.02 if self.share else 4 if self.whole else 1e-3)
        size = 10 ** math.floor(math.log10(span / 5))
        step = next(size * times for times in (1, 2, 5, 10, 20) if size * times * 5.01 >= span)
        first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
        return [step * place for place in range(first - (first == last), last + 1)]

    def label(self, value: float) -> str:
        if self.share:
            return f"{round(100 * value, 2):g}%"
        return f"{value / 1e6:g}M" if value >= 1e6 else f"{value / 1e3:g}k" if value >= 1e3 else f"{round(value, 6):g}"

    def scale(self, ticks: list[float], start: float, end: float) -> Callable[[float], float]:
        bend = math.log if self.log else float
        low, high = bend(ticks[0]), bend(ticks[-1])
        return lambda value: round(start + (end - start) * (bend(value) - low) / (high - low), 1)


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    drawing: Markup
    legend: Sequence[str] = ()


def lines(title: str, caption: str, series: Series, x: Axis, y: Axis, diagonal: bool = False) -> Chart:
    x_ticks, y_ticks = (
        axis.ticks(np.concatenate([own[part] for own in series.values()])) for part, axis in enumerate((x, y))
    )
    across, up = x.scale(x_ticks, LEFT, WIDTH - RIGHT), y.scale(y_ticks, HEIGHT - BOTTOM, TOP)
    text = Markup('<text x="{}" y="{}" text-anchor="{}">{}</text>')
    parts = []
    for tick in y_ticks:
        parts.append(Markup('<path class="grid" d="M{} {}H{}"/>').format(LEFT, up(tick), WIDTH - RIGHT))
        parts.append(text.format(LEFT - 5, up(tick) + 4, "end", y.label(tick)))
    parts += [text.format(across(tick), HEIGHT - BOTTOM + 16, "middle", x.label(tick)) for tick in x_ticks]
    parts.append(text.format((LEFT + WIDTH - RIGHT) / 2, HEIGHT - 4, "middle", x.title))
    parts.append(
        Markup('<g transform="rotate(-90)">{}</g>').format(
            text.format((BOTTOM - HEIGHT - TOP) / 2, 10, "middle", y.title)
        )
    )
    if diagonal:
        parts.append(Markup('<path class="ideal" d="M{} {}L{} {}"/>').format(across(0), up(0), across(1), up(1)))
    for number, (xs, ys) in enumerate(series.values()):
        points = _thinned([(across(a), up(b)) for a, b in zip(*_sampled(xs, ys), strict=True)])
        path = " ".join(f"{a},{b}" for a, b in points)
        dots = Markup().join(
            Markup('<circle cx="{}" cy="{}" r="3"/>').format(*point) for point in points if len(points) <= 12
        )
        parts.append(Markup('<g class="series s{}"><polyline points="{}"/>{}</g>').format(number, path, dots))
    frame = Markup('<svg viewBox="0 0 {} {}" role="img" aria-label="{}">{}</svg>')
    return Chart(
        title, caption, frame.format(WIDTH, HEIGHT, title, Markup().join(parts)), list(series) * (len(series) > 1)
    )


def _sampled(xs: Sequence[float] | np.ndarray, ys: Sequence[float] | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Keep points evenly along the curve's length, so that its corners survive."""
    xs, ys = np.asarray(xs, float), np.asarray(ys, float)
    if len(xs) <= MOST_POINTS:
        return xs, ys
    along = np.r_[0, np.cumsum(sum(np.abs(np.diff(part)) / (np.ptp(part) or 1) for part in (xs, ys)))]
    kept = np.unique(np.r_[np.searchsorted(along, np.linspace(0, along[-1], MOST_POINTS)[:-1]), len(xs) - 1])
    return xs[kept], ys[kept]


def _thinned(points: list[tuple[float, float]]) -> list[tuple[float, float]]:
    return [point for place, point in enumerate(points) if not place or point != points[place - 1]]


def bars(title: str, caption: str, values: Mapping[str, float], share: bool = False) -> Chart:
    """Draw in HTML, which wraps long names and lays out any script."""
    longest = 1 if share else max(values.values(), default=1) or 1
    row = Markup('<bdi>{}</bdi><span class="track"><i style="width:{:.1f}%"></i></span><span>{}</span>')
    rows = (row.format(name, 100 * v / longest, f"{v:.1%}" if share else f"{v:,}") for name, v in values.items())
    return Chart(title, caption, Markup('<div class="bars">{}</div>').format(Markup().join(rows)))
