"""Writing a report's page where it harms nothing."""

import os
from collections.abc import Iterable
from pathlib import Path

from tellwhich.base.deadline import Deadline
from tellwhich.base.errors import InputError
from tellwhich.base.files import PathLike, replacing, require_writable
from tellwhich.base.progress import status
from tellwhich.model.classifier import Model
from tellwhich.model.joint import JointModel
from tellwhich.report.contents import Page, counts_page, joint_page, page_about
from tellwhich.report.rendering import render
from tellwhich.workflow.counting.result import Counts
from tellwhich.workflow.evaluating import Evaluation, Evaluations
from tellwhich.workflow.exploring import Exploration
from tellwhich.workflow.probes import probe

PROBE_SECONDS = 6.0
QUOTED_MISTAKES = 12
SIGNATURE = b'<meta name="generator" content="tellwhich">'
SIGNED_BYTES = 400  # page.html has the signature among its first lines.

Reportable = Model | JointModel | Evaluation | Evaluations | Exploration | Counts


def write_report(result: Reportable, path: PathLike, *, examples: bool = True, seconds: float = PROBE_SECONDS) -> None:
    """Write one HTML file about a model fresh from `train`, or the result of `evaluate`, `explore` or `count`.

    With `examples` it quotes texts, and only its owner can read it. Its experiments stop after about `seconds`.
    """
    require_page_place(path, [])
    status("Writing the report")
    page = _page(result, examples, min(seconds, PROBE_SECONDS))
    quoting = examples and page.quotes
    with replacing(path, private=quoting) as scratch:
        scratch.write_bytes(render(page, quoting).encode(errors="replace"))


def _page(result: Reportable, quoting: bool, seconds: float) -> Page:
    if isinstance(result, Counts):
        return counts_page(result, quoting)
    if isinstance(result, Exploration):
        return page_about(result, quoting)
    if isinstance(result, JointModel):
        columns = dict(zip(result.columns.label, result.models, strict=True))
        pages = {name: _page(own, quoting, seconds / len(columns)) for name, own in columns.items()}
        return joint_page(pages, result.about_nesting())
    if isinstance(result, Evaluations):
        pages = {name: _page(own, quoting, seconds / len(result.columns)) for name, own in result.columns.items()}
        return joint_page(pages, result.notices)
    return page_about(probe(result, Deadline.after(seconds), most_mistakes=QUOTED_MISTAKES if quoting else 0), quoting)


def require_page_place(path: PathLike | None, inputs: Iterable[PathLike | None]) -> None:
    if path is None:
        return
    require_writable(path, inputs)
    if Path(path).exists() and not _is_ours(Path(path)):
        raise InputError(f"{path} exists, and is not a page that tellwhich wrote.", "Choose another name.")


def free_page(wanted: Path, inputs: Iterable[PathLike]) -> Path:
    """Return `wanted` or, if something else is there, the first free name like it."""
    input_paths = [Path(name).resolve() for name in inputs]

    def is_free(path: Path) -> bool:
        if not path.exists():
            return True
        return _is_ours(path) and path.resolve() not in input_paths

    path = wanted
    number = 1
    while not is_free(path):
        number += 1
        path = wanted.with_stem(f"{wanted.stem}-{number}")
    return path


def _is_ours(path: Path) -> bool:
    if not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return SIGNATURE in file.read(SIGNED_BYTES)
