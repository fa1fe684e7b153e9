"""One label column's counts, as tables and sentences."""

from collections import Counter

from tellwhich.base.display import Block, Grid, percent, quantity, short_names, shorten
from tellwhich.evaluation.plain_terms import explained
from tellwhich.evaluation.shares.estimating import Basis
from tellwhich.evaluation.shares.evidence import FEWEST_SAMPLE_ROWS
from tellwhich.workflow.counting.counts import Change, ColumnCounts, Shares
from tellwhich.workflow.counting.dividing import Division, Key

NAME_CHARACTERS = 48
HEADING_CHARACTERS = 22
SHOWN_LABELS, SHOWN_CELLS, SHOWN_CHANGES = 15, 30, 12
MOST_SHARE_COLUMNS = 6  # That fit across a wide terminal.
FIRST_CHECKED_ROWS = 200
NOTABLE_TRAINED_SHARE = 0.1
DRAWING = "predict --to-label {:d} --random, on the same files, draws them. Fill that sheet in, and add it to them."


def name_of(key: Key) -> str:
    return ", ".join(shorten(value, NAME_CHARACTERS) or "(none)" for value in key)


def interval(shares: Shares, cell: int, label: int) -> str:
    return f"{100 * shares.low[cell, label]:.1f} to {shares.high[cell, label]:.1%}"


def _short_labels(counts: ColumnCounts, characters: int) -> list[str]:
    names = short_names(counts.labels, characters)
    return [names[label] for label in counts.labels]


def overall_grid(counts: ColumnCounts, labels: list[int]) -> Grid:
    shares, rows_with = counts.overall, counts.overall.rows_with(0)
    names = _short_labels(counts, 2 * NAME_CHARACTERS)
    rows = [
        [
            names[label],
            percent(shares.value[0, label]),
            interval(shares, 0, label),
            f"{rows_with[label]:,}",
        ]
        for label in labels
    ]
    return Grid(["label", "share", "95% interval", "rows"], rows)


def tables(counts: ColumnCounts) -> list[Block]:
    labels = counts.commonest_first()
    blocks: list[Block] = [overall_grid(counts, labels[:SHOWN_LABELS]), explained("95% interval")]
    is_whole = len(labels) <= SHOWN_LABELS
    if counts.division.names:
        grid, shows_every_cell = _grid_of_cells(counts, labels)
        blocks += [grid, "In brackets is each share's 95% interval."]
        is_whole = is_whole and shows_every_cell
    if not is_whole:
        blocks.append("These are only some of the shares. -o writes them all, and --report draws them.")
    return blocks


def _grid_of_cells(counts: ColumnCounts, labels: list[int]) -> tuple[Grid, bool]:
    shares, keys = counts.by_cell, counts.division.keys

    def figure(cell: int, label: int) -> str:
        low, high = (f"{100 * bound[cell, label]:.0f}" for bound in (shares.low, shares.high))
        return f"{shares.value[cell, label]:.1%} ({low}-{high})"

    heading = ", ".join(counts.division.names)
    if len(keys) <= MOST_SHARE_COLUMNS < len(labels):
        headings = short_names(map(name_of, keys), HEADING_CHARACTERS)
        head = [heading, *(headings[name_of(key)] for key in keys)]
        rows, names = [["(rows)", *(f"{rows:,}" for rows in shares.rows)]], _short_labels(counts, NAME_CHARACTERS)
        for label in labels[:SHOWN_LABELS]:
            rows.append([names[label], *(figure(own, label) for own in range(len(keys)))])
        return Grid(head, rows), True
    shown = labels[:MOST_SHARE_COLUMNS]
    largest = sorted(sorted(range(len(keys)), key=lambda cell: -shares.rows[cell])[:SHOWN_CELLS])
    cells = range(len(keys))[-SHOWN_CELLS:] if counts.division.has_periods else largest
    names = _short_labels(counts, HEADING_CHARACTERS)
    head = [heading, "rows", *(names[label] for label in shown)]
    rows = [[name_of(keys[cell]), f"{shares.rows[cell]:,}", *(figure(cell, own) for own in shown)] for cell in cells]
    return Grid(head, rows), len(shown) == len(labels) and len(cells) == len(keys)


def changes(counts: ColumnCounts, most: int = SHOWN_CHANGES) -> list[str]:
    if not counts.comparisons:
        return []
    allowing = f"allowing for {quantity(counts.comparisons, 'comparison')}"
    if not counts.changes:
        division, compared = counts.division, []
        if division.has_periods:
            compared.append("from one period to the next or from the first to the last")
        if len(division.names) > division.has_periods:
            compared.append("between a group and the others")
        return [f"No difference {', or '.join(compared)} is more than chance, {allowing}."]
    listed = [f"- {change_sentence(change, counts.division)}" for change in counts.changes[:most]]
    if more := len(counts.changes) - len(listed):
        listed.append(f"- And {more:,} more, which --json lists.")
    return [f"These differences are more than chance, {allowing}:", *listed]


def change_sentence(change: Change, division: Division, quotes: str = "''") -> str:
    label = quotes[0] + shorten(change.label, 2 * NAME_CHARACTERS) + quotes[1]
    share, other = percent(change.share), percent(change.other_share)
    width = len(division.names) - division.has_periods
    group, period = change.group[:width], change.group[width:]
    if change.over_time:
        assert change.other_group is not None
        verb = "rose" if change.share > change.other_share else "fell"
        where = f" for {name_of(group)}" if group else ""
        return f"{label} {verb} from {other} in {change.other_group[-1]} to {share} in {period[0]}{where}."
    others = "the others" if change.other_group is None else name_of(change.other_group[:width])
    when = f" in {period[0]}" if period else ""
    return f"{label} is {share} for {name_of(group)}{when}, against {other} for {others}."


def method(counts: ColumnCounts) -> list[str]:
    """Say what the shares rest on, what they assume, and what would narrow them."""
    return [*basis(counts), *_on_narrowing(counts)]


def basis(counts: ColumnCounts) -> list[str]:
    return [*_on_basis(counts), *_on_cells(counts), *_on_checked_rows(counts)]


def _on_basis(counts: ColumnCounts) -> list[str]:
    counted, checked = counts.counted, counts.checked
    if counted.overall_basis == Basis.LABELS:
        return ["People labelled every row, so these are their counts. The intervals are for more texts like these."]
    if counted.overall_basis == Basis.SAMPLE:
        rows = quantity(counted.sample_rows, "row")
        sentences = [f"The model's count is corrected by its errors on {rows} that people checked."]
        if counted.used_record_as_sample:
            sentences.append(
                "Where it had learned rows' labels, it is judged by its answers from before it had seen them."
            )
        return [*sentences, "That assumes that those rows were drawn at random from all of these."]
    known = f"The {quantity(checked.rows - checked.unused_picks, 'labelled row')} count as people labelled them. "
    known = known if checked.rows > checked.unused_picks else ""
    if counted.overall_basis == Basis.NOTHING:
        return [f"{known}Nothing shows how this model errs, so the shares are its bare count, and could be far off."]
    sentences = [
        f"{known}The model's count of the {'others' if known else 'rows'} is corrected for the errors that it made "
        "in training.",
        "That assumes that each label's texts are written as they were then, and that only the shares have changed.",
    ]
    if counts.drift and (counts.drift.shift.unfamiliar or counts.drift.new_words):
        sentences.append("These texts do not seem to be, so the intervals may well be too narrow.")
    return sentences


def _on_cells(counts: ColumnCounts) -> list[str]:
    bases = Counter(counts.counted.bases)
    is_mixed = bases[Basis.SAMPLE] or counts.counted.overall_basis == Basis.SAMPLE
    if not counts.division.names or not is_mixed:
        return []
    lacking = bases[Basis.RECORD] + bases[Basis.NOTHING]
    if not lacking:
        return ["Each group is corrected by its own checked rows."]
    groups = f"{lacking:,} of the {quantity(bases.total(), 'group')}"
    having = f"In {groups}, under {FEWEST_SAMPLE_ROWS} checked rows are new to the model"
    if bases[Basis.NOTHING]:
        return [f"{having}, so the count there is uncorrected."]
    return [f"{having}. There, the model is assumed to err on each label as it does elsewhere."]


def _on_checked_rows(counts: ColumnCounts) -> list[str]:
    sentences = []
    if counts.counted.sample_is_unfair:
        sentences.append("The labelled rows are unlike the others, so they cannot show the model's errors on those.")
    elif counts.checked.trained_rows and counts.counted.overall_basis in (Basis.RECORD, Basis.NOTHING):
        rows = quantity(counts.checked.trained_rows, "labelled row")
        sentences.append(f"The model was trained on {rows} here, so those cannot show its errors.")
    if (share := counts.checked.unlabelled_trained_share) >= NOTABLE_TRAINED_SHARE:
        sentences.append(f"{share:.0%} of the rows are training texts. With their labels, the intervals would narrow.")
    if counts.checked.unused_picks:
        rows = quantity(counts.checked.unused_picks, "picked row")
        sentences.append(f"{rows} were not drawn at random, so they show only the least that each share can be.")
    return sentences


def rows_to_check(counts: ColumnCounts) -> int | None:
    """Return how many random rows would give real intervals or halve them, if any number would."""
    if counts.counted.overall_basis == Basis.LABELS:
        return None
    if counts.counted.overall_basis == Basis.NOTHING:
        return FIRST_CHECKED_ROWS
    return _round_number(counts.more_rows_to_halve) if counts.more_rows_to_halve else None


def _on_narrowing(counts: ColumnCounts) -> list[str]:
    counted = counts.counted
    if counted.overall_basis == Basis.LABELS:
        return []
    if counted.overall_basis == Basis.NOTHING:
        return [f"{FIRST_CHECKED_ROWS} checked rows would give real intervals. {DRAWING.format(FIRST_CHECKED_ROWS)}"]
    if more := rows_to_check(counts):
        return [f"About {more:,} more checked rows would halve the overall intervals. {DRAWING.format(more)}"]
    remedy = "labelling the texts that fill many rows" if counted.stock_variance else "more texts"
    sentences = [f"No number of random checked rows would halve the overall intervals: that would take {remedy}."]
    as_narrow = counted.rows_for_width(1.0)
    if as_narrow and counted.overall_basis == Basis.RECORD:
        rounded = _round_number(max(as_narrow, FEWEST_SAMPLE_ROWS))
        sentences.append(
            f"With about {rounded:,}, they would hold even if the wording has changed. {DRAWING.format(rounded)}"
        )
    return sentences


def _round_number(rows: int) -> int:
    return int(float(f"{rows:.2g}"))
