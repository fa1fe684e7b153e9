"""Predicting on a cluster, part by part, so that a run that was cut short can carry on.

The client reads and writes, and workers only score, so they need no shared disk.
"""

import hashlib
import io
import json
import re
import shutil
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tellwhich.cluster import Cluster
from tellwhich.data.inputs import Inputs
from tellwhich.data.table import Row, Tags
from tellwhich.data.writing import Output
from tellwhich.errors import InputError
from tellwhich.files import replacing
from tellwhich.model.classifier import Model, load
from tellwhich.progress import status
from tellwhich.workflow.predicting import Answering, Asked, with_answers

_PART = re.compile(r"\.?part-\d{6,}-[0-9a-f]{16}\.\w+(\.\w+\.part)?")
_models: dict[str, Model] = {}  # On a worker, by the digest of each model's file.


def _model_plugin(digest: str, contents: bytes) -> Any:
    from distributed import WorkerPlugin

    class ModelPlugin(WorkerPlugin):
        """The scheduler gives this to each worker once, including any that join or restart later."""

        idempotent = True

        def setup(self, worker: Any) -> None:
            # Dask sends this class by value, so it must find the worker's own copy of the module.
            from tellwhich.deploy import parts

            parts._models[digest] = load(io.BytesIO(contents))  # type: ignore[arg-type]

        def teardown(self, worker: Any) -> None:
            from tellwhich.deploy import parts

            parts._models.pop(digest, None)

    return ModelPlugin()


def _answer(digest: str, asked: Asked, inputs: Inputs) -> list[list[Any]]:
    return asked.answer(_models[digest], inputs)


@dataclass
class PartedRun:
    cluster: Cluster
    answering: Answering
    model_path: Path
    reused: int = 0
    computed: int = 0
    _names: set[str] = field(default_factory=set)

    def _parts(self, folder: Path | None, suffix: str, options: object) -> Iterator[tuple[Path | None, list[Row], Any]]:
        """Yield each part's file, rows and answers, in order. A part that is already there has no answers."""
        contents = self.model_path.read_bytes()
        digest, asked, client = hashlib.sha256(contents).hexdigest(), self.answering.asked, self.cluster.client
        name = f"tellwhich-{digest}"
        client.register_plugin(_model_plugin(digest, contents), name)
        waiting: deque[tuple[Path | None, list[Row], Any]] = deque()

        def finished() -> tuple[Path | None, list[Row], Any]:
            path, rows, future = waiting.popleft()
            self.reused, self.computed = self.reused + (future is None), self.computed + (future is not None)
            status(f"Predicted {self.computed:,} parts, and kept {self.reused:,} from before")
            return path, rows, future and future.result()

        for number, (rows, inputs) in enumerate(self.answering.unanswered()):
            # The name holds a hash of all that decides the contents, so a changed model or input makes a new part.
            described = repr((digest, asked, self.answering.columns, self.answering.own, options, rows))
            mark = hashlib.sha256(described.encode(errors="replace")).hexdigest()[:16]
            path = folder and folder / f"part-{number:06}-{mark}{suffix}"
            self._names.add(path.name if path else "")
            waiting.append(
                (path, rows, None if path and path.exists() else self.cluster.submit(_answer, digest, asked, inputs))
            )
            if len(waiting) > 2 * self.cluster.size:
                yield finished()
        while waiting:
            yield finished()
        client.unregister_worker_plugin(name)

    def write_folder(self, folder: Path, suffix: str, output: Output) -> None:
        """Write each part as a file of its own, and remove those of earlier runs that no longer apply."""
        _prepare(folder, 0o777)
        for path, rows, answers in self._parts(folder, suffix, output.raw):
            if answers is None:
                output.rows += len(rows)
            else:
                output.write([with_answers(rows, self.answering.added, answers)], path)
        for stale in folder.iterdir():
            if stale.name not in self._names and _PART.fullmatch(stale.name):
                stale.unlink()

    def write_file(self, path: Path | None, output: Output) -> None:
        """Write one file, keeping the answers in a folder beside it until it is whole."""
        folder = path and _prepare(path.with_name(f"{path.name}.parts"), 0o700)

        def answered() -> Iterator[list[Row]]:
            for part, rows, answers in self._parts(folder, ".json", None):
                if answers is None and part:
                    answers = [
                        [Tags(c) if type(c) is list else c for c in cells] for cells in json.loads(part.read_bytes())
                    ]
                elif part:
                    with replacing(part) as scratch:
                        scratch.write_text(json.dumps(answers))
                yield with_answers(rows, self.answering.added, answers)

        output.write(answered(), path)
        if folder:
            shutil.rmtree(folder)


def _prepare(folder: Path, mode: int) -> Path:
    try:
        folder.mkdir(mode=mode, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}.", "Choose another place.") from error
    if others := [path.name for path in folder.iterdir() if not _PART.fullmatch(path.name) and path.name[0] != "."]:
        raise InputError(f"{folder} holds {others[0]}, which is not a part that predict wrote.", "Name a new folder.")
    return folder
