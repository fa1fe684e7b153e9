"""A page as plain data, before it is rendered."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tellwhich.base.display import Block, Grid
from tellwhich.pages.charts import Chart
from tellwhich.report.matrix import Matrix
from tellwhich.report.mistakes import QuotedMistake

MOST_UNFOLDED_ROWS = 16
FIRST_ROWS = 10  # Of a longer table, so many stay in view.


@dataclass(frozen=True)
class FoldedTable:
    """A long table behind a summary line."""

    summary: str
    grid: Grid


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block] = ()
    charts: Sequence[Chart] = ()
    folded: FoldedTable | None = None
    matrix: Matrix | None = None
    mistakes: Sequence[QuotedMistake] = ()
    points: Sequence[str] = ()  # A list that follows the blocks.
    terms: Sequence[str] = ()  # That it uses. Those that are new to the page are explained.
    late: Sequence[str] = ()  # What it lacks because time ran out.

    @property
    def empty(self) -> bool:
        return not any([self.blocks, self.charts, self.folded, self.matrix, self.mistakes, self.late])

    @property
    def has_table(self) -> bool:
        return any(isinstance(block, Grid) for block in self.blocks)

    def with_table(self, summary: str, grid: Grid) -> "Section":
        """Add a table whose first rows matter most."""
        if len(grid.rows) <= MOST_UNFOLDED_ROWS:
            return replace(self, blocks=[*self.blocks, grid])
        first_rows = replace(grid, rows=grid.rows[:FIRST_ROWS])
        return replace(self, blocks=[*self.blocks, first_rows], folded=FoldedTable(summary, grid))


@dataclass(frozen=True)
class Panel:
    """One of the answers with which a page opens."""

    title: str
    answer: str
    details: Sequence[str] = ()
    points: Sequence[str] = ()
    command: str = ""
    after_command: str = ""
    terms: Sequence[str] = ()


@dataclass(frozen=True, order=True)
class Step:
    """Something that would improve a model."""

    gain: float  # A guess, on the scale of accuracy.
    title: str
    reason: str
    command: str = ""


@dataclass(frozen=True)
class Page:
    data_name: str
    headline: str
    parts: Sequence[Section]
    lead: Sequence[str] = ()
    terms: Sequence[str] = ()  # That the headline and the lead use.
    panels: Sequence[Panel] = ()
    next_step: Panel | None = None
    steps: Sequence[Step] = ()

    @property
    def subject(self) -> str:
        """The data's name, without its folders."""
        return Path(self.data_name).name

    @property
    def sections(self) -> list[Section]:
        """The parts that have anything to show."""
        return [section for section in self.parts if not section.empty]

    @property
    def late(self) -> list[str]:
        return list(dict.fromkeys(lack for section in self.parts for lack in section.late))
