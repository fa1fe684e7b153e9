"""The model file: a zip of one JSON manifest, NumPy arrays and plain bytes. docs/model-format.md describes it."""

import dataclasses
import io
import json
import zipfile
from typing import Any

import numpy as np

from tellwhich.base import limits
from tellwhich.base.errors import InputError
from tellwhich.base.files import PathLike, replacing
from tellwhich.model.saved_names import class_saved_as, saved_name_of

FORMAT_VERSION = 2
MANIFEST = "manifest.json"


class _Flattener:
    """Turns an object into JSON values and parts. What several objects share is stored once."""

    def __init__(self) -> None:
        self.objects: list[dict[str, Any]] = []
        self.parts: dict[str, np.ndarray | bytes] = {}
        self._references: dict[int, dict[str, Any]] = {}

    def flatten(self, value: Any) -> Any:
        if value is None or isinstance(value, bool | int | float | str | np.generic):
            return value.item() if isinstance(value, np.generic) else value
        if isinstance(value, list | tuple):
            return (
                {"list": list(map(self.flatten, value))} if isinstance(value, list) else list(map(self.flatten, value))
            )
        if isinstance(value, dict):
            return {"map": {key: self.flatten(item) for key, item in value.items()}}
        if id(value) not in self._references:
            self._references[id(value)] = self._stored(value)
        return self._references[id(value)]

    def _stored(self, value: Any) -> dict[str, Any]:
        if isinstance(value, np.ndarray | bytes):
            name = f"parts/{len(self.parts)}.{'bin' if isinstance(value, bytes) else 'npy'}"
            self.parts[name] = value
            return {"part": name}
        kind = saved_name_of(type(value))
        names = [field.name for field in dataclasses.fields(value) if field.init]
        fields = {name: self.flatten(getattr(value, name)) for name in names}
        self.objects.append({"kind": kind, "fields": fields})
        return {"object": len(self.objects) - 1}


def stored_bytes(value: Any) -> int:
    """Return about how much room an object takes in a model file."""
    flattener = _Flattener()
    flattener.flatten(value)
    return sum(len(part) if isinstance(part, bytes) else part.nbytes for part in flattener.parts.values())


def write_archive(value: Any, path: PathLike) -> None:
    flattener = _Flattener()
    flattener.flatten(value)
    manifest = {"format": "tellwhich", "version": FORMAT_VERSION, "objects": flattener.objects}
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        archive.writestr(zipfile.ZipInfo(MANIFEST), json.dumps(manifest), zipfile.ZIP_DEFLATED)
        for name, part in flattener.parts.items():
            if isinstance(part, bytes):
                # Only a tokenizer's JSON shrinks enough to repay the time.
                method = zipfile.ZIP_DEFLATED if part.startswith(b"{") else zipfile.ZIP_STORED
                archive.writestr(zipfile.ZipInfo(name), part, method, compresslevel=1)
            else:
                with archive.open(zipfile.ZipInfo(name), "w", force_zip64=part.nbytes > 2**30) as file:
                    np.save(file, part, allow_pickle=False)


def read_archive(path: PathLike, expected: type) -> Any:
    try:
        with zipfile.ZipFile(path) as archive:
            entries = archive.infolist()
            limits.require_plausible_unpacking(
                path, sum(e.compress_size for e in entries), sum(e.file_size for e in entries)
            )
            manifest = json.loads(archive.read(MANIFEST))
            if manifest["format"] != "tellwhich" or manifest["version"] < 1:
                raise ValueError("it has another format's manifest")
            if manifest["version"] > FORMAT_VERSION:
                raise InputError(
                    f"{path} was saved by a newer tellwhich, in format {manifest['version']}; this one reads up to "
                    f"format {FORMAT_VERSION}.",
                    "Upgrade tellwhich.",
                )
            value = _rebuilt(manifest["objects"], archive)
            if not isinstance(value, expected):
                raise ValueError("it holds no model")
            return value
    except InputError:
        raise
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.", "Give the file that train wrote.") from error
    except Exception as error:  # Whatever a damaged or foreign file provokes, in whichever parser.
        raise InputError(
            f"{path} is not a tellwhich model, or it is damaged or cut short ({str(error)[:100]}).",
            "Give the .tellwhich file that train wrote, or copy it again.",
        ) from error


def _rebuilt(described: list[dict[str, Any]], archive: zipfile.ZipFile) -> Any:
    objects: list[Any] = []
    parts: dict[str, Any] = {}

    def rebuild(value: Any) -> Any:
        match value:
            case list():
                return tuple(map(rebuild, value))
            case {"list": items}:
                return list(map(rebuild, items))
            case {"map": items}:
                return {key: rebuild(item) for key, item in items.items()}
            case {"object": place}:
                return objects[place]
            case {"part": name}:
                if name not in parts:
                    data = archive.read(name)
                    parts[name] = data if name.endswith(".bin") else np.lib.format.read_array(io.BytesIO(data))
                return parts[name]
        return value

    for entry in described:
        kind = class_saved_as(entry["kind"])
        objects.append(kind(**{name: rebuild(value) for name, value in entry["fields"].items()}))
    return objects[-1]
