"""The page about the shares that `count` found."""

from dataclasses import replace

from tellwhich.base.display import Grid, percent, quantity, short_names
from tellwhich.pages.charts import Chart
from tellwhich.pages.share_charts import MOST_LINES, Range, ranges, trend
from tellwhich.report.layout import FoldedTable, Section
from tellwhich.report.names import Names
from tellwhich.workflow.counting import wording
from tellwhich.workflow.counting.counts import ColumnCounts, Shares
from tellwhich.workflow.counting.dividing import Key

CHARTED_LABELS, CHARTED_GROUPS = 12, 25
LISTED_CHANGES, LISTED_SHARES = 40, 3_000


def named_counts(counts: ColumnCounts, quoting: bool) -> tuple[ColumnCounts, Names]:
    """Return the counts with the page's name for each label and each group."""
    # Of a label that the model never saw, only its share here shows how many rows have it.
    rows_here = zip(counts.labels, counts.overall.rows_with(0), strict=True)
    names = Names.of(quoting, {label: counts.known_rows.get(label, max(1, rows)) for label, rows in rows_here})
    names_by_column = [
        short_names(values, wording.NAME_CHARACTERS) for values in zip(*counts.division.keys, strict=True)
    ]

    def named(key: Key) -> Key:
        return tuple(own[value] for own, value in zip(names_by_column, key, strict=True))

    changes = [
        replace(
            own, label=names[own.label], group=named(own.group), other_group=own.other_group and named(own.other_group)
        )
        for own in counts.changes
    ]
    division = replace(counts.division, keys=list(map(named, counts.division.keys)))
    return replace(counts, labels=[names[label] for label in counts.labels], division=division, changes=changes), names


def count_headline(counts: ColumnCounts) -> str:
    if counts.changes:
        return wording.change_sentence(counts.changes[0], counts.division, quotes="“”").removesuffix(".")
    label, *others = counts.commonest_first()
    is_clear = (counts.overall.low[0, label] > counts.overall.high[0, others]).all()
    verb = "is" if is_clear else "may be"
    return f"“{counts.labels[label]}” {verb} the commonest label, at about {counts.overall.value[0, label]:.0%}"


def count_sections(counts: ColumnCounts, names: Names, quoting: bool) -> list[Section]:
    drift = counts.drift.sentences(quoting) if counts.drift else []
    return [
        _overall(counts),
        _by_cell(counts),
        _listed("Differences", wording.changes(counts, LISTED_CHANGES)),
        _listed("What is new", names.discreet(drift)),
        Section("How these were counted", [*wording.method(counts), *names.discreet(counts.notices)]),
    ]


def _listed(title: str, sentences: list[str]) -> Section:
    return Section(title, sentences[:1], points=[sentence.removeprefix("- ") for sentence in sentences[1:]])


def _range(shares: Shares, cell: int, label: int) -> Range:
    return Range(*(float(own[cell, label]) for own in (shares.value, shares.low, shares.high)))


def _overall(counts: ColumnCounts) -> Section:
    labels = counts.commonest_first()
    shown = [(counts.labels[label], _range(counts.overall, 0, label)) for label in labels[:CHARTED_GROUPS]]
    caption = "Each bar is a share, and the line across its end is the 95% interval."
    if len(shown) < len(labels):
        caption += f" These are the {len(shown)} commonest of {len(labels):,} labels."
    chart = ranges("", caption, shown)
    folded = FoldedTable(f"All {quantity(len(labels), 'label')}, in figures", wording.overall_grid(counts, labels))
    return Section("All rows", charts=[replace(chart, wide=True)], folded=folded, terms=["95% interval"])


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
    return ranges(counts.labels[label], caption, drawn)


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
    return trend(counts.labels[label], caption, named)


def _table(counts: ColumnCounts) -> FoldedTable:
    shares, keys, labels = counts.by_cell, counts.division.keys, counts.commonest_first()
    rows = []
    for cell, key in enumerate(keys[: max(1, LISTED_SHARES // len(labels))]):
        rows_with = shares.rows_with(cell)
        for label in labels:
            figures = percent(shares.value[cell, label]), wording.interval(shares, cell, label), f"{rows_with[label]:,}"
            rows.append([wording.name_of(key), counts.labels[label], *figures])
    total = len(keys) * len(labels)
    summary = "Every share, in figures" if len(rows) == total else f"The first {len(rows):,} of {total:,} shares"
    return FoldedTable(
        summary, Grid([", ".join(counts.division.names), "label", "share", "95% interval", "rows"], rows, left=2)
    )
