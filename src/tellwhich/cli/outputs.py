"""Checks on where a command will write, made before the work starts, and the writing of `--suspects`."""

import zipfile
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from tellwhich.base.display import quantity
from tellwhich.base.errors import InputError
from tellwhich.base.files import PathLike, is_read_from, require_writable
from tellwhich.data.batches import RowBatch
from tellwhich.data.cells import Tags, tags_class
from tellwhich.data.sheets import SUSPECTS_COLUMNS
from tellwhich.data.writing import Output, writer_for
from tellwhich.model.archive import MANIFEST

MANIFEST_OPENING_BYTES = 100  # A manifest opens by naming its format.


def require_model_place(path: Path, inputs: Iterable[PathLike | None]) -> None:
    """Fail unless `path` is free, or holds nothing more than an earlier model."""
    require_writable(path)
    holds_model = _holds_model(path)
    named = [name for name in inputs if name]
    if holds_model:  # A model that lies in a folder of texts is not one of them.
        named = [name for name in named if not Path(name).is_dir()]
    require_writable(path, named)
    holds_something = path.exists() and path.stat().st_size > 0
    if holds_something and not holds_model and path.suffix.lower() != ".tellwhich":
        raise InputError(f"{path} looks like data, and would be replaced by a model.", "End the name in .tellwhich.")


def _holds_model(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive, archive.open(MANIFEST) as manifest:
            return b'"tellwhich"' in manifest.read(MANIFEST_OPENING_BYTES)
    except (OSError, KeyError, RuntimeError, zipfile.BadZipFile, zlib.error):
        return False


def require_parts_place(folder: Path, inputs: Sequence[PathLike]) -> None:
    """Fail if a run could remove one of its inputs from `folder`, or the next could read the parts as input."""
    if any(is_read_from(Path(name), [folder]) for name in inputs if name != "-"):
        raise InputError(f"{folder} holds an input.", "Name a new folder.")
    if is_read_from(folder, inputs):
        raise InputError(f"{folder} is inside an input.", "Name a folder outside it.")


def require_table_place(path: PathLike | None, inputs: Iterable[PathLike | None]) -> None:
    """Fail unless a table can be written to `path`, if there is one, without replacing any of `inputs`."""
    if path is None:
        return
    require_writable(path, inputs)
    writer_for(path)  # Refuses a format that cannot be written.
    if any(Path(path).resolve() == Path(other).resolve() for other in inputs if other):
        raise InputError(f"{path} is named for two purposes.", "Choose another name.")


def write_suspects(rows: list[dict[str, Any]], path: str) -> list[str]:
    """Write the rows whose labels are likely wrong, and return what to tell the user."""
    output = Output(list(rows[0]) if rows else SUSPECTS_COLUMNS)
    output.write([RowBatch.of(_with_tags_alike(rows))], path, private=True)
    return [f"Wrote {quantity(len(rows), 'row')} to {path}, the likeliest wrong labels first.", *output.notices()]


def _with_tags_alike(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return the rows with every cell of tags in the one form that suits all of their labels."""
    labels: list[Any] = []
    for row in rows:
        for cell in row.values():
            if isinstance(cell, Tags):
                labels.extend(cell)
    form = tags_class(labels)

    def in_form(cell: Any) -> Any:
        return form(cell) if isinstance(cell, Tags) else cell

    return [{name: in_form(cell) for name, cell in row.items()} for row in rows]
