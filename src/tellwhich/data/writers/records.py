"""JSON Lines."""

import sys
from collections.abc import Iterable
from pathlib import Path

from tellwhich.data.batches import Batch
from tellwhich.data.writers.form import Form, json_text


def write(form: Form, batches: Iterable[Batch], path: Path) -> None:
    with path.open("wb") as file:
        file.writelines(map(_lines, batches))


def print_json_lines(batches: Iterable[Batch]) -> None:
    for batch in batches:
        sys.stdout.buffer.write(_lines(batch))
        sys.stdout.buffer.flush()


def _lines(batch: Batch) -> bytes:
    # Half of a surrogate pair goes back out as the escape that it came in as.
    return "".join([json_text(row) + "\n" for row in batch.rows()]).encode(errors="backslashreplace")
