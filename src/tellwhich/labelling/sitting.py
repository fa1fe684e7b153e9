"""From the command's options to a page that is being served."""

import html
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tellwhich.base.errors import InputError
from tellwhich.base.files import replacing, require_writable
from tellwhich.base.threads import single_threaded_blas
from tellwhich.data.reading import Request
from tellwhich.data.source import can_be_read_twice
from tellwhich.data.writing import writer_for
from tellwhich.labelling.background import learning
from tellwhich.labelling.desk import Desk
from tellwhich.labelling.learning.learner import Learner
from tellwhich.labelling.learning.meanings import Meanings
from tellwhich.labelling.web.server import Server
from tellwhich.labelling.work.journal import opened_journal
from tellwhich.labelling.work.resuming import resume
from tellwhich.report.page import SIGNATURE, free_page
from tellwhich.workflow.gathering.extras import Extras

JOURNAL_SUFFIX = ".sqlite"
# The coded file's format, by the input's. Any other gives CSV.
OUTPUT_SUFFIXES = {".tsv": ".tsv", ".jsonl": ".jsonl", ".json": ".jsonl", ".parquet": ".parquet"}
OUTPUT_SUFFIXES |= dict.fromkeys([".xlsx", ".xls", ".ods"], ".xlsx")


@dataclass(frozen=True)
class Sitting:
    desk: Desk
    address: str


def usual_output(data: str) -> Path:
    path = Path(Path(data).resolve().name.removesuffix(".gz"))
    return Path(f"{path.stem}-labelled{OUTPUT_SUFFIXES.get(path.suffix.lower(), '.csv')}")


def journal_path(output: Path) -> Path:
    return output.with_suffix(JOURNAL_SUFFIX)


@contextmanager
def sitting(request: Request, extras: Extras, output: Path, port: int, encoder: str | None) -> Iterator[Sitting]:
    """Serve the page, and learn, while the block runs."""
    (data,) = request.paths
    if not Path(data).exists() or not can_be_read_twice(data):
        raise InputError(f"There is no file {data}.", "Save the texts to a file, and name it.")
    writer_for(output)
    for path in (output, journal_path(output)):
        _require_apart(path, Path(data))

    with opened_journal(journal_path(output)) as journal, single_threaded_blas():
        source, ledger, notices = resume(journal, request, extras)
        desk = Desk(source, ledger, Learner(source.texts, Meanings(source.texts.written, encoder)), notices)
        with Server(desk, port) as server, learning(desk):
            threading.Thread(target=server.serve_forever, daemon=True).start()
            try:
                yield Sitting(desk, server.address)
            finally:
                server.shutdown()
                desk.lock.acquire()  # No request that is under way may go on to write to a closed journal.


def _require_apart(path: Path, data: Path) -> None:
    require_writable(path, [data])
    if data.resolve() in path.resolve().parents:
        raise InputError(f"{path} would be inside {data}, and be read as a text.", "Name a place outside it with -o.")


@contextmanager
def in_browser(address: str, output: Path) -> Iterator[None]:
    """Open the page through a private file, since any local user can see the arguments that a browser is given."""
    path = free_page(output.with_name(f"{output.stem}-open.html"), [])
    redirection = f'<meta http-equiv="refresh" content="0; url={html.escape(address)}">'
    with replacing(path, private=True) as scratch:
        scratch.write_bytes(b"<!doctype html>" + SIGNATURE + redirection.encode())
    threading.Thread(target=webbrowser.open, args=[path.resolve().as_uri()], daemon=True).start()
    try:
        yield
    finally:
        path.unlink(missing_ok=True)
