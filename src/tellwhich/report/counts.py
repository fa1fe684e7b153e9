"""The page about the shares that `count` found."""

from dataclasses import replace

from tellwhich.base.display import Grid, percent, quantity, shorten
from tellwhich.pages.charts import Chart
from tellwhich.pages.share_charts import MOST_LINES, Range, ranges, trend
from tellwhich.report.sections import FoldedTable, Section
from tellwhich.workflow.counting import wording
from tellwhich.workflow.counting.counts import ColumnCounts, Shares

CHARTED_LABELS, CHARTED_GROUPS = 12, 25
LISTED_CHANGES, LISTED_SHARES = 40, 3_000
TITLE_CHARACTERS = 90


def count_headline(counts: ColumnCounts) -> str:
    if counts.changes:
        return wording.change_sentence(counts.changes[0], counts.division, quotes="“”").removesuffix(".")
    label = counts.commonest_first()[0]
    name = shorten(counts.labels[label], TITLE_CHARACTERS)
    return f"“{name}” is the commonest label, at about {counts.overall.value[0, label]:.0%}"


def count_sections(counts: ColumnCounts, quoting: bool) -> list[Section]:
    drift = counts.drift.sentences(quoting) if counts.drift else []
    return [
        _overall(counts),
        _by_cell(counts),
        _listed("Differences", wording.changes(counts, LISTED_CHANGES)),
        _listed("What is new", drift),
        Section("How these were counted", [*wording.method(counts), *counts.notices]),
    ]


def _listed(title: str, sentences: list[str]) -> Section:
    return Section(title, sentences[:1], points=[sentence.removeprefix("- ") for sentence in sentences[1:]])


def _range(shares: Shares, cell: int, label: int) -> Range:
    return Range(*(float(own[cell, label]) for own in (shares.value, shares.low, shares.high)))


def _overall(counts: ColumnCounts) -> Section:
    labels = counts.commonest_first()
    shown = [(counts.labels[label], _range(counts.overall, 0, label)) for label in labels[:CHARTED_GROUPS]]
    chart = ranges("", "Each bar is a share, and the line across its end is the 95% interval.", shown)
    folded = FoldedTable(f"All {quantity(len(labels), 'label')}, in figures", wording.overall_grid(counts, labels))
    return Section("All rows", charts=[replace(chart, wide=True)], folded=folded)


def _by_cell(counts: ColumnCounts) -> Section:
    division = counts.division
    if not division.names:
        return Section("")
    changed = [counts.labels.index(change.label) for change in counts.changes]
    labels = list(dict.fromkeys([*changed[: CHARTED_LABELS // 2], *counts.commonest_first()]))[:CHARTED_LABELS]
    draw = _trend if division.has_periods and any(key[-1] for key in division.keys) else _groups
    sentences = [
        f"Shares with their 95% intervals. {'A band' if draw is _trend else 'A line'} is wide where rows are few."
    ]
    if len(labels) < len(counts.labels):
        sentences.append(
            f"These are {len(labels)} of the {len(counts.labels):,} labels: the commonest, and any that differ."
        )
    charts = [draw(counts, label) for label in labels]
    return Section(f"By {', '.join(division.names)}", [" ".join(sentences)], charts, _table(counts))


def _groups(counts: ColumnCounts, label: int) -> Chart:
    shares, keys = counts.by_cell, counts.division.keys
    cells = sorted(sorted(range(len(keys)), key=lambda cell: -shares.rows[cell])[:CHARTED_GROUPS])
    caption = f"The {len(cells)} largest of {len(keys):,} groups." if len(cells) < len(keys) else ""
    drawn = [(wording.name_of(keys[cell]), _range(shares, cell, label)) for cell in cells]
    return ranges(shorten(counts.labels[label], TITLE_CHARACTERS), caption, drawn)


def _trend(counts: ColumnCounts, label: int) -> Chart:
    shares, keys = counts.by_cell, counts.division.keys
    lines: dict[tuple[str, ...], dict[str, Range]] = {}
    rows: dict[tuple[str, ...], int] = {}
    for cell, (*group, period) in enumerate(keys):
        if period:
            lines.setdefault(tuple(group), {})[period] = _range(shares, cell, label)
            rows[tuple(group)] = rows.get(tuple(group), 0) + shares.rows[cell]
    largest = sorted(sorted(lines, key=lambda group: -rows[group])[:MOST_LINES])
    caption = f"The {len(largest)} largest of {len(lines):,} groups." if len(largest) < len(lines) else ""
    named = [(wording.name_of(group), lines[group]) for group in largest]
    return trend(shorten(counts.labels[label], TITLE_CHARACTERS), caption, named)


def _table(counts: ColumnCounts) -> FoldedTable:
    shares, keys, labels = counts.by_cell, counts.division.keys, counts.commonest_first()
    rows = []
    for cell, key in enumerate(keys[: max(1, LISTED_SHARES // len(labels))]):
        rows_with = shares.rows_with(cell)
        for label in labels:
            figures = percent(shares.value[cell, label]), wording.interval(shares, cell, label), f"{rows_with[label]:,}"
            rows.append([wording.name_of(key), shorten(counts.labels[label], TITLE_CHARACTERS), *figures])
    total = len(keys) * len(labels)
    summary = "Every share, in figures" if len(rows) == total else f"The first {len(rows):,} of {total:,} shares"
    return FoldedTable(
        summary, Grid([", ".join(counts.division.names), "label", "share", "95% interval", "rows"], rows, left=2)
    )
