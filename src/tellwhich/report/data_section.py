"""The part of a page that describes the data."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tellwhich.base.display import Block, Grid, shorten
from tellwhich.pages.charts import Chart, bars
from tellwhich.report.layout import FIRST_ROWS, MOST_UNFOLDED_ROWS, FoldedTable, Section
from tellwhich.report.names import Names
from tellwhich.workflow.exploring import Exploration

WHOLE_LABEL_CHARACTERS = 500  # A longer label is no name, but a text.
# These notices only account for rows. Others can quote a file's cells, such as its title row.
_ACCOUNTING = re.compile(r"(Read|Set aside|Left out|Counted) [\d,]+ rows? |Left out the \d|Scored '")


def shown_notices(notices: Sequence[str], data_name: str, quoting: bool) -> str:
    """Return what was said of the reading, with the data's name less its folders."""
    kept = [notice for notice in notices if quoting or _ACCOUNTING.match(notice)]
    return " ".join(kept).replace(data_name, Path(data_name).name)


def data_section(profile: Exploration, names: Names, quoting: bool) -> Section:
    profile = profile.renamed(names.of_label)
    blocks: list[Block] = [
        shown_notices(profile.notices, profile.name, quoting),
        *profile.overview(),
        profile.on_wording_sample(),
        *profile.warnings(quoting),
    ]
    terms = ["median"]
    if profile.giveaways:
        terms.append("giveaway")
    section = Section("The data", blocks, _charts(profile, quoting), terms=terms)
    if not profile.class_counts:
        return section

    grid = profile.class_grid(len(profile.class_counts), quoting)
    opening = f"These are the {FIRST_ROWS} largest labels." if len(grid.rows) > MOST_UNFOLDED_ROWS else ""
    section = replace(section, blocks=[*blocks, opening], terms=[*terms, *grid.head])
    return section.with_table(f"All {len(grid.rows):,} labels", grid)


def _charts(profile: Exploration, quoting: bool) -> list[Chart]:
    def among(rows: int) -> str:
        return f", among a random {rows:,}" if rows < profile.file_rows else ""

    counted = "pairs" if profile.has_pairs else "texts"
    caption = f"The number of {counted} with so many words{among(profile.length_rows)}."
    charts = [bars("Lengths", caption, profile.length_counts)]
    if quoting and profile.commonest:
        caption = f"The number of {counted} that hold each{among(profile.wording_rows)}. Copies count once."
        charts.append(bars("Commonest words and word pairs", caption, profile.commonest))
    return charts


def guide_section(profile: Exploration) -> Section:
    """It is empty without labels."""
    title = "What a textbook would train"
    if not profile.class_counts:
        return Section(title)
    opening = (
        "For specialists: a well-known rule of thumb picks a kind of neural network by the number of rows and their "
        "length. You need not act on it, since train tries several kinds of model and keeps what scores best."
    )
    return Section(title, [opening, profile.on_guide()])


def names_section(names: Names) -> Section:
    """It is empty unless some label is too long to be shown whole."""
    title = "The labels in full"
    rows = [[name, shorten(label, WHOLE_LABEL_CHARACTERS)] for name, label in names.shortened().items()]
    if not rows:
        return Section(title)
    grid = Grid(["on this page", "in full"], rows, left=2)
    if len(rows) > MOST_UNFOLDED_ROWS:
        return Section(title, folded=FoldedTable(f"All {len(rows):,} shortened labels", grid))
    return Section(title, [grid])
