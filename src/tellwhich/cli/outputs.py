"""Checks on where a command will write, made before the work starts."""

import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tellwhich.data.writing import Output, writer_for
from tellwhich.errors import InputError
from tellwhich.files import PathLike, require_writable
from tellwhich.summary import counted

DATA_SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".parquet", ".xlsx", ".xls", ".gz")


def require_model_place(path: Path, inputs: Iterable[PathLike | None]) -> None:
    require_writable(path, inputs)
    if (
        path.exists()
        and path.suffix.lower() in DATA_SUFFIXES
        and not (zipfile.is_zipfile(path) and path.suffix != ".xlsx")
    ):
        raise InputError(f"{path} looks like data, and would be replaced by a model.", "End the name in .tellwhich.")


def require_table_place(path: PathLike | None, inputs: Iterable[PathLike | None]) -> None:
    if path is not None:
        require_writable(path, inputs)
        writer_for(path)
        if any(Path(path).resolve() == Path(other).resolve() for other in inputs if other):
            raise InputError(f"{path} is named for two purposes.", "Choose another name.")


def write_suspects(rows: list[dict[str, Any]], path: str) -> list[str]:
    from tellwhich.workflow.suspecting import COLUMNS

    output = Output(COLUMNS)
    output.write([rows], path, private=True)
    return [f"Wrote {counted(len(rows), 'row')} to {path}, the likeliest wrong labels first.", *output.notices()]
