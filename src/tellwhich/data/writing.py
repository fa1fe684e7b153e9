"""Rows become a file: CSV, TSV, JSON Lines, Parquet or a workbook."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name

from tellwhich.base.display import quantity
from tellwhich.base.errors import listing, require_choice
from tellwhich.base.files import PathLike, replacing
from tellwhich.data.batches import Batch
from tellwhich.data.writers import delimited, records
from tellwhich.data.writers.form import Form

Writer = Callable[[Form, Iterable[Batch], Path], None]
# Only the one that is used is imported.
_WRITERS = {
    ".csv": "delimited:write_csv",
    ".tsv": "delimited:write_tsv",
    ".jsonl": "records:write",
    ".parquet": "parquet:write",
    ".xlsx": "workbook:write",
}


@dataclass
class Output(Form):
    """Writes rows, and says what had to be done to them on the way."""

    rows: int = 0

    def write(self, batches: Iterable[Batch], path: PathLike, private: bool = False) -> None:
        """Write to `path` in the format of its extension, whole or not at all."""
        with replacing(path, private) as scratch:
            writer_for(path)(self, self._counted(batches), scratch)

    def print(self, batches: Iterable[Batch], suffix: str) -> None:
        """Send CSV or JSON Lines to standard output, each batch as soon as it comes."""
        if suffix == ".jsonl":
            records.print_json_lines(self._counted(batches))
        else:
            delimited.print_csv(self, self._counted(batches))

    def notices(self) -> list[str]:
        notices = []
        if self.guarded:
            notices.append(
                f"Put an apostrophe before {quantity(self.guarded, 'cell')} that a spreadsheet would run as a formula. "
                "--raw leaves them as they are."
            )
        if self.escaped:
            notices.append(
                f"Wrote half of a character as an escape such as \\ud83d in {quantity(self.escaped, 'cell')}. "
                "Only .jsonl can hold it as it is."
            )
        if self.mixed:
            notices.append(f"Wrote {listing(sorted(self.mixed))} as text, since no other type holds all of the values.")
        return notices

    def _counted(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        for batch in batches:
            self.rows += len(batch)
            yield batch


def writer_for(path: PathLike) -> Writer:
    suffix = Path(path).suffix.lower()
    require_choice("extension for output", suffix, _WRITERS)
    return resolve_name(f"tellwhich.data.writers.{_WRITERS[suffix]}")
