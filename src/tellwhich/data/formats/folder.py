"""A folder per class, with a file per text."""

from collections.abc import Iterator
from pathlib import Path

from tellwhich import limits
from tellwhich.data.source import Source, guess_encoding
from tellwhich.data.table import Layout, Row, Table
from tellwhich.errors import InputError, listing
from tellwhich.summary import counted

_SYSTEM_FILES = {"thumbs.db", "desktop.ini", "__macosx"}


def read(folder: Path, layout: Layout) -> Table:
    files = sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    files = [f for f in files if not any(part[0] == "." or part.lower() in _SYSTEM_FILES for part in f.parts)]
    if {"train", "test"} <= {file.parts[0].lower() for file in files if len(file.parts) > 2}:
        raise InputError(f"{folder} holds a train and a test folder, which are not classes.", "Name one of the two.")
    table = Table(str(folder), ["file", "text", "label"], iter(()))

    def rows() -> Iterator[tuple[int, Row]]:
        others = []
        for number, file in enumerate(files, 1):
            limits.require_short_enough(str(folder / file), (folder / file).stat().st_size // 4)
            source = Source(str(folder / file), layout.encoding)
            if layout.encoding or guess_encoding(source.head[:4096]):
                label = file.parts[0] if len(file.parts) > 1 else ""
                yield number, {"file": file.as_posix(), "text": "".join(source.lines()).strip(), "label": label}
            else:
                others.append(file)
        if others:
            table.notices.append(f"Skipped {counted(len(others), 'file')} holding no text: {listing(others, 3)}.")

    table.rows = rows()
    return table
