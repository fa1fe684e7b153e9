"""Writing a report's page where it harms nothing."""

import os
import stat
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from tellwhich.base.deadline import Deadline
from tellwhich.base.errors import InputError
from tellwhich.base.files import PathLike, first_free, replacing, require_writable
from tellwhich.base.progress import status
from tellwhich.model.classifier import Model
from tellwhich.model.joint import JointModel
from tellwhich.report.commands import Commands
from tellwhich.report.contents import counts_page, joint_page, page_about
from tellwhich.report.layout import Page
from tellwhich.report.rendering import render
from tellwhich.workflow.counting.result import Counts
from tellwhich.workflow.evaluating import NO_SCORE_FOR_COLUMN, Evaluation, Evaluations
from tellwhich.workflow.exploring import Exploration
from tellwhich.workflow.probes import probe

PROBE_SECONDS = 6.0
QUOTED_MISTAKES = 12
SIGNATURE = b'<meta name="generator" content="tellwhich">'
NO_EXAMPLES = b'<meta name="examples" content="none">'
SIGNED_BYTES = 400  # page.html has these among its first lines.
OWNER_ONLY = 0o600

Reportable = Model | JointModel | Evaluation | Evaluations | Exploration | Counts


def write_report(
    result: Reportable,
    path: PathLike,
    *,
    examples: bool = True,
    seconds: float = PROBE_SECONDS,
    commands: Commands | None = None,
) -> None:
    """Write one HTML file about a model fresh from `train`, or the result of `evaluate`, `explore` or `count`.

    With `examples` it quotes texts, and only its owner can read it. Its experiments stop after about `seconds`, and it
    says which were left out. The command line gives `commands`, so that those on the page name the user's own files.
    """
    require_page_place(path, [])
    status("Writing the report")
    commands = commands or Commands()
    quoting = examples and _has_texts(result)
    page = _page(result, quoting, seconds, commands if examples else commands.to_pass_around())
    with replacing(path, private=quoting, keep_permissions=not _was_made_private(Path(path))) as scratch:
        scratch.write_bytes(render(page, quoting).encode(errors="replace"))


def _has_texts(result: Reportable) -> bool:
    """Say whether a page about it has any texts to quote."""
    if isinstance(result, Counts):
        return any(own.drift for own in result.columns.values())
    if isinstance(result, Evaluation):
        return result.scored is not None
    return True


def _page(result: Reportable, quoting: bool, seconds: float, commands: Commands) -> Page:
    def page_of_columns(columns: Mapping[str, Reportable], remarks: Sequence[str]) -> Page:
        pages = {name: _page(own, quoting, seconds / len(columns), commands) for name, own in columns.items()}
        return joint_page(pages, remarks)

    if isinstance(result, Counts):
        return counts_page(result, quoting, commands)
    if isinstance(result, Exploration):
        return page_about(result, quoting, commands)
    if isinstance(result, JointModel):
        return page_of_columns(dict(zip(result.columns.label, result.models, strict=True)), result.about_nesting())
    if isinstance(result, Evaluations):
        # The reason why a column has no score can quote its cells.
        notices = [
            notice if quoting else notice.partition(NO_SCORE_FOR_COLUMN)[0] + NO_SCORE_FOR_COLUMN
            for notice in result.notices
        ]
        return page_of_columns(result.columns, notices)
    findings = probe(result, Deadline.after(seconds), most_mistakes=QUOTED_MISTAKES if quoting else 0)
    return page_about(findings, quoting, commands)


def require_page_place(path: PathLike | None, inputs: Iterable[PathLike | None]) -> None:
    if path is None:
        return
    require_writable(path, inputs)
    if Path(path).exists() and not _is_ours(Path(path)):
        raise InputError(f"{path} exists, and is not a page that tellwhich wrote.", "Choose another name.")


def free_page(wanted: Path, inputs: Iterable[PathLike]) -> Path:
    """Return `wanted` or, if something else is there, the first free name like it."""
    input_paths = [Path(name).resolve() for name in inputs]
    return first_free(wanted, may_replace=lambda path: _is_ours(path) and path.resolve() not in input_paths)


def _is_ours(path: Path) -> bool:
    return SIGNATURE in _first_lines(path)


def _was_made_private(path: Path) -> bool:
    """Say whether an earlier page is private only because it quotes texts, and not by its owner's choice."""
    opening = _first_lines(path)
    return SIGNATURE in opening and NO_EXAMPLES not in opening and stat.S_IMODE(path.stat().st_mode) == OWNER_ONLY


def _first_lines(path: Path) -> bytes:
    if not path.is_file() or not os.access(path, os.R_OK):
        return b""
    with path.open("rb") as file:
        return file.read(SIGNED_BYTES)
