"""What `count` returns."""

from dataclasses import dataclass, replace
from typing import Any

from tellwhich.base.display import Block, Shown, quantity, under_headings
from tellwhich.base.errors import require_choice
from tellwhich.base.files import PathLike
from tellwhich.data.batches import RowBatch
from tellwhich.data.writing import Output
from tellwhich.evaluation.plain_terms import each_meaning_once
from tellwhich.workflow.counting import wording
from tellwhich.workflow.counting.counts import FIGURES, ColumnCounts

LABEL_COLUMN = "column"  # From a model of several label columns: the one that each share is of.


@dataclass(frozen=True, eq=False, repr=False)
class Counts(Shown):
    name: str  # Of the data.
    rows: int  # With a text.
    empty_rows: dict[tuple[str, ...], int]  # By group.
    group_names: list[str]
    columns: dict[str, ColumnCounts]  # By label column.
    notices: list[str]  # About the reading. They may quote a file.
    caveats: list[str]  # About what the shares mean.

    @property
    def shares(self) -> list[dict[str, Any]]:
        """A record for each group and label, as `save` writes them."""
        records = [(name, own) for name, counts in self.columns.items() for own in counts.records(self.group_names)]
        if len(self.columns) == 1:
            return [record for _, record in records]
        return [{key: own.get(key, name) for key in self._header} for name, own in records]

    @property
    def _header(self) -> list[str]:
        return [*self.group_names, *([LABEL_COLUMN] if len(self.columns) > 1 else []), *FIGURES]

    def __getitem__(self, column: str) -> "Counts":
        """Return the counts of one of several label columns."""
        require_choice("label column", column, self.columns)
        return replace(self, columns={column: self.columns[column]})

    def save(self, path: PathLike) -> list[str]:
        """Write the shares as a table, and return what had to be done to them on the way."""
        output = Output(self._header)
        output.write([RowBatch.of(self.shares)], path)
        return output.notices()

    def opening(self) -> str:
        opening = f"Counted {quantity(self.rows, 'row')} of {self.name}"
        if empty := sum(self.empty_rows.values()):
            opening += f". Another {empty:,} have an empty text, and are in no share"
        return f"{opening}."

    def blocks(self) -> list[Block]:
        by_column: dict[str, list[Block]] = {}
        for name, counts in self.columns.items():
            drift = counts.drift.sentences(quoting=True) if counts.drift else []
            said = [*wording.changes(counts), "", *drift, "", *wording.method(counts)]
            by_column[name] = [*counts.notices, *wording.tables(counts), *said]
        parts = under_headings(by_column) if len(by_column) > 1 else next(iter(by_column.values()))
        return [self.opening(), *self.notices, *self.caveats, *each_meaning_once(parts)]

    def to_dict(self) -> dict[str, Any]:
        described = {
            name: counts.to_dict(self.group_names) | {"method": wording.method(counts), "notices": counts.notices}
            for name, counts in self.columns.items()
        }
        empty = [
            dict(zip(self.group_names, key, strict=True)) | {"rows": rows} for key, rows in self.empty_rows.items()
        ]
        whole = {"rows": self.rows, "empty_rows": sum(self.empty_rows.values()), "empty": empty, "by": self.group_names}
        if len(described) > 1:
            return whole | {"shares": self.shares, "columns": described, "notices": [*self.notices, *self.caveats]}
        (only,) = described.values()
        return whole | only | {"notices": [*self.notices, *self.caveats, *only["notices"]]}
