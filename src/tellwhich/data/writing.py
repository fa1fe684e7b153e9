"""Rows become a file: CSV, TSV, JSON Lines, Parquet or a workbook."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from tellwhich.base.display import quantity
from tellwhich.base.errors import listing, require_choice
from tellwhich.base.files import PathLike, replacing
from tellwhich.data.table import Row
from tellwhich.data.writers import delimited, parquet, records, workbook
from tellwhich.data.writers.form import Form

Writer = Callable[[Form, Iterable[list[Row]], Path], None]
_WRITERS: dict[str, Writer] = {
    ".csv": delimited.write_csv,
    ".tsv": delimited.write_tsv,
    ".jsonl": records.write,
    ".parquet": parquet.write,
    ".xlsx": workbook.write,
}


@dataclass
class Output(Form):
    """Writes rows, and says what had to be done to them on the way."""

    rows: int = 0

    def write(self, batches: Iterable[list[Row]], path: PathLike | None, private: bool = False) -> None:
        """Write to `path` in the format of its extension, whole or not at all; or CSV to standard output."""
        if path is None:
            delimited.print_csv(self, self._counted(batches))
            return
        with replacing(path, private) as scratch:
            writer_for(path)(self, self._counted(batches), scratch)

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

    def _counted(self, batches: Iterable[list[Row]]) -> Iterator[list[Row]]:
        for batch in batches:
            self.rows += len(batch)
            yield batch


def writer_for(path: PathLike) -> Writer:
    suffix = Path(path).suffix.lower()
    require_choice("extension for output", suffix, _WRITERS)
    return _WRITERS[suffix]
