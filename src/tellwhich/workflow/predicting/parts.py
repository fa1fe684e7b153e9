"""Predicting on a cluster, part by part, so that a run that was cut short can carry on.

The client reads and writes, and workers only score, so they need no shared disk.
"""

import hashlib
import re
import shutil
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from tellwhich.base.cluster import Cluster
from tellwhich.base.errors import InputError
from tellwhich.base.files import claiming, replacing, reporting_failure
from tellwhich.base.progress import status
from tellwhich.base.version import VERSION
from tellwhich.data.batches import Batch
from tellwhich.data.inputs import Inputs
from tellwhich.data.writers.parquet import schema_of
from tellwhich.data.writing import Output
from tellwhich.workflow.predicting.answering import Answering
from tellwhich.workflow.predicting.shipping import shipped
from tellwhich.workflow.predicting.watching import Answered, Watching

# Where new parts wait. Spark, Arrow and Dask pass over a name that starts with an underscore.
UNFINISHED = "_unfinished"
PARTS_PER_WORKER = 2  # One being scored, and one ready to follow it.
HASH_DIGITS = 16
RESULTS_FOLDER_MODE = 0o777  # As for any new folder, the umask decides.
SCRATCH_FOLDER_MODE = 0o700
_PART = re.compile(rf"part-\d{{6,}}-[0-9a-f]{{{HASH_DIGITS}}}\.\w+")


@dataclass(frozen=True)
class _Part:
    name: str  # Holds a hash of all that decides the contents, so a changed model or input makes a new part.
    batch: Batch
    inputs: Inputs
    future: Any  # Of the answers; None if an earlier run did this part.

    @property
    def done_earlier(self) -> bool:
        return self.future is None

    def answered(self, answers: pa.Table) -> Answered:
        return Answered(self.batch, self.inputs, answers)


@dataclass
class PartedRun:
    cluster: Cluster
    answering: Answering
    model_path: Path
    reused: int = 0
    computed: int = 0

    def write_folder(self, folder: Path, output: Output) -> None:
        """Write each part as a file of its own. Only when all are done do they replace an earlier run's."""
        suffix = self.answering.suffix
        waiting = folder / UNFINISHED
        form: list[object] = [output.raw]  # What else, besides the answers, decides a part's contents.
        if suffix == ".parquet":
            output.first_part = self.answering.first
            _, schema = schema_of(output, [output.first_part])
            form.append(schema.serialize().to_pybytes())

        def is_done(name: str) -> bool:
            return (folder / name).exists() or (waiting / name).exists()

        with _own_folder(folder, RESULTS_FOLDER_MODE), closing(self._parts(suffix, form, is_done)) as parts:
            with reporting_failure(waiting):
                waiting.mkdir(exist_ok=True)
            names = set()
            for part in parts:
                names.add(part.name)
                if part.done_earlier:
                    output.rows += len(part.batch)
                else:
                    output.write(map(self.answering.finished, self._marked_alone(part)), waiting / part.name)
            with reporting_failure(folder):
                _publish(names, waiting, folder)

    def _marked_alone(self, part: _Part) -> Iterator[Answered]:
        """A part must not depend on the others, so its marks for review follow its own shares."""
        answering, answered = self.answering, part.answered(part.future.result())
        answering.watching.add(answered)
        if answering.options.precision is None:
            return iter([answered])
        return Watching(answering.model, answering.options.precision).followed([answered], answering.inputs_of)

    @contextmanager
    def answered(self, path: str | None) -> Iterator[Iterator[Answered]]:
        """Yield every batch, for one file. Its answers are kept in a folder beside it until the block succeeds."""
        if path is None:
            with closing(self._parts(".parquet", None, lambda name: False)) as parts:
                yield (part.answered(part.future.result()) for part in parts)
            return
        folder = Path(f"{path}.parts")

        def is_done(name: str) -> bool:
            return _saved_answers(folder / name) is not None

        with _own_folder(folder, SCRATCH_FOLDER_MODE), closing(self._parts(".parquet", None, is_done)) as parts:
            yield (part.answered(self._kept_answers(part, folder / part.name)) for part in parts)
        shutil.rmtree(folder, ignore_errors=True)

    def _kept_answers(self, part: _Part, file: Path) -> pa.Table:
        if part.done_earlier:
            return _saved_answers(file)
        answers = part.future.result()
        with replacing(file) as scratch, scratch.open("wb") as contents:
            pq.write_table(answers, contents, write_page_checksum=True, use_compliant_nested_type=False)
        return answers

    def _parts(self, suffix: str, form: object, is_done: Callable[[str], bool]) -> Generator[_Part, None, None]:
        """Yield the parts in order, with enough of the following ones submitted to keep every worker busy."""
        model_contents = self.model_path.read_bytes()
        setting = self._setting(model_contents, form)
        ahead: deque[_Part] = deque()
        with shipped(self.cluster, model_contents, self.answering.options) as submit:
            for place, (batch, inputs) in enumerate(self.answering.unanswered()):
                digest = hashlib.sha256(setting + batch.contents()).hexdigest()
                name = f"part-{place:06}-{digest[:HASH_DIGITS]}{suffix}"
                future = None if is_done(name) else submit(inputs)
                ahead.append(_Part(name, batch, inputs, future))
                if len(ahead) > PARTS_PER_WORKER * self.cluster.size:
                    yield self._tallied(ahead.popleft())
            while ahead:
                yield self._tallied(ahead.popleft())

    def _setting(self, model_contents: bytes, form: object) -> bytes:
        """Describe all that decides a part's contents, apart from its own rows."""
        answering = self.answering
        model_hash = hashlib.sha256(model_contents).hexdigest()
        reading = (answering.columns, answering.own_names, answering.table.overflow, answering.table.separator)
        return repr((VERSION, model_hash, answering.options, reading, form)).encode()

    def _tallied(self, part: _Part) -> _Part:
        status(f"Predicted {self.computed:,} parts, and kept {self.reused:,} from before")
        if part.done_earlier:
            self.reused += 1
        else:
            self.computed += 1
        return part


def _saved_answers(file: Path) -> pa.Table | None:
    """Return the answers that an earlier run saved, or None if they are missing or damaged."""
    try:
        return pq.ParquetFile(file, page_checksum_verification=True).read()
    except (OSError, pa.ArrowException):
        return None


@contextmanager
def _own_folder(folder: Path, mode: int) -> Iterator[None]:
    """Make a folder, or take one that holds only parts, and keep other runs out of it."""
    with ExitStack() as stack:
        with reporting_failure(folder):
            folder.mkdir(mode=mode, exist_ok=True)
            visible = [path.name for path in folder.iterdir() if not path.name.startswith(".")]
            others = [name for name in visible if name != UNFINISHED and not _PART.fullmatch(name)]
            if others:
                raise InputError(
                    f"{folder} holds {others[0]}, which is not a part that predict wrote.", "Name a new folder."
                )
            claimed = stack.enter_context(claiming(folder / ".lock"))
            if not claimed:
                raise InputError(f"Another run is writing to {folder}.", "Wait for it, or choose another name.")
        yield


def _publish(names: set[str], waiting: Path, folder: Path) -> None:
    """Leave just these parts in the folder. The old go before the new come, and `waiting` goes last."""
    for old in list(folder.iterdir()):
        if _PART.fullmatch(old.name) and old.name not in names:
            old.unlink()
    for new in list(waiting.iterdir()):
        if new.name in names:
            new.replace(folder / new.name)
    shutil.rmtree(waiting)
