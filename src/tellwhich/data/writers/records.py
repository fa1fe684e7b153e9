"""JSON Lines."""

from collections.abc import Iterable
from pathlib import Path

from tellwhich.data.table import Row
from tellwhich.data.writers.form import Form, json_text


def write(form: Form, batches: Iterable[list[Row]], path: Path) -> None:
    # Half of a surrogate pair goes back out as the escape that it came in as.
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
        for rows in batches:
            file.writelines(json_text(row) + "\n" for row in rows)
