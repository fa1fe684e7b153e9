"""The model file: a zip of one JSON manifest, NumPy arrays and plain bytes. docs/model-format.md describes it."""

import dataclasses
import io
import json
import zipfile
import zlib
from functools import lru_cache
from typing import IO, Any, TypeVar

import numpy as np

from tellwhich.base import limits
from tellwhich.base.errors import InputError
from tellwhich.base.files import PathLike, replacing
from tellwhich.model.saved_names import class_saved_as, saved_name_of

FORMAT_VERSION = 2
MANIFEST = "manifest.json"
ZIP64_BYTES = 2**30  # A part whose size zipfile is not told beforehand cannot pass 2 GB unless ZIP64 is asked for.
DEFLATE_LEVEL = 1
PART_OVERHEAD_BYTES = 260  # An array's header, its two entries in the zip, and its mention in the manifest.

T = TypeVar("T")


class _Flattener:
    """Turns an object into JSON values and parts. What several objects share is stored once."""

    def __init__(self) -> None:
        self.objects: list[dict[str, Any]] = []
        self.parts: dict[str, np.ndarray | bytes] = {}
        self._references: dict[int, dict[str, Any]] = {}

    def flatten(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, tuple):
            return [self.flatten(item) for item in value]
        if isinstance(value, list):
            return {"list": [self.flatten(item) for item in value]}
        if isinstance(value, dict):
            return {"map": {key: self.flatten(item) for key, item in value.items()}}
        if id(value) not in self._references:
            self._references[id(value)] = self._stored(value)
        return self._references[id(value)]

    def _stored(self, value: Any) -> dict[str, Any]:
        if isinstance(value, bytes):
            return self._stored_part(value, ".bin")
        if isinstance(value, np.ndarray):
            return self._stored_part(value, ".npy")
        return self._stored_object(value)

    def _stored_part(self, part: np.ndarray | bytes, suffix: str) -> dict[str, Any]:
        name = f"parts/{len(self.parts)}{suffix}"
        self.parts[name] = part
        return {"part": name}

    def _stored_object(self, value: Any) -> dict[str, Any]:
        kind = saved_name_of(type(value))
        names = [field.name for field in dataclasses.fields(value) if field.init]
        fields = {name: self.flatten(getattr(value, name)) for name in names}
        self.objects.append({"kind": kind, "fields": fields})
        return {"object": len(self.objects) - 1}


def stored_bytes(value: Any) -> int:
    """Return about how much room an object takes in a model file."""
    flattener = _Flattener()
    flattener.flatten(value)
    return sum(_part_bytes(part) + PART_OVERHEAD_BYTES for part in flattener.parts.values())


def _part_bytes(part: np.ndarray | bytes) -> int:
    if isinstance(part, np.ndarray):
        return part.nbytes
    return _deflated_bytes(part) if _is_worth_deflating(part) else len(part)


def _is_worth_deflating(part: bytes) -> bool:
    """Only a tokenizer's JSON shrinks enough to repay the time."""
    return part.startswith(b"{")


@lru_cache(maxsize=3)
def _deflated_bytes(part: bytes) -> int:
    return len(zlib.compress(part, DEFLATE_LEVEL))


def file_bytes(value: Any) -> int:
    """Return the exact size of the file that `write_archive` would make."""
    file = io.BytesIO()
    _write(value, file)
    return file.tell()


def write_archive(value: Any, path: PathLike) -> None:
    with replacing(path) as scratch:
        _write(value, scratch)


def _write(value: Any, file: PathLike | IO[bytes]) -> None:
    flattener = _Flattener()
    flattener.flatten(value)
    manifest = {"format": "tellwhich", "version": FORMAT_VERSION, "objects": flattener.objects}
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(MANIFEST), json.dumps(manifest), zipfile.ZIP_DEFLATED)
        for name, part in flattener.parts.items():
            if isinstance(part, bytes):
                method = zipfile.ZIP_DEFLATED if _is_worth_deflating(part) else zipfile.ZIP_STORED
                archive.writestr(zipfile.ZipInfo(name), part, method, DEFLATE_LEVEL)
            else:
                with archive.open(zipfile.ZipInfo(name), "w", force_zip64=part.nbytes > ZIP64_BYTES) as entry:
                    np.save(entry, part, allow_pickle=False)


def read_archive(source: PathLike | IO[bytes], expected: type[T]) -> T:
    """Return the object in a file, which is given by its path or already open."""
    try:
        with zipfile.ZipFile(source) as archive:
            manifest = _checked_manifest(archive, source)
            value = _rebuilt(manifest["objects"], archive)
            if not isinstance(value, expected):
                raise ValueError("it holds no model")
            return value
    except InputError:
        raise
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"Cannot read {source}: {error.strerror}.", "Give the file that train wrote.") from error
    except Exception as error:  # Whatever a damaged or foreign file provokes, in whichever parser.
        raise InputError(
            f"{source} is not a tellwhich model, or it is damaged or cut short ({str(error)[:100]}).",
            "Give the .tellwhich file that train wrote, or copy it again.",
        ) from error


def _checked_manifest(archive: zipfile.ZipFile, source: PathLike | IO[bytes]) -> dict[str, Any]:
    packed_bytes = sum(file.compress_size for file in archive.infolist())
    unpacked_bytes = sum(file.file_size for file in archive.infolist())
    limits.require_plausible_unpacking(source, packed_bytes, unpacked_bytes)
    manifest = json.loads(archive.read(MANIFEST))
    if manifest["format"] != "tellwhich" or manifest["version"] < 1:
        raise ValueError("it has another format's manifest")
    if manifest["version"] > FORMAT_VERSION:
        raise InputError(
            f"{source} was saved by a newer tellwhich, in format {manifest['version']}; this one reads up to "
            f"format {FORMAT_VERSION}.",
            "Upgrade tellwhich.",
        )
    return manifest


def _read_part(archive: zipfile.ZipFile, name: str) -> np.ndarray | bytes:
    contents = archive.read(name)
    if name.endswith(".bin"):
        return contents
    return np.lib.format.read_array(io.BytesIO(contents))


def _rebuilt(descriptions: list[dict[str, Any]], archive: zipfile.ZipFile) -> Any:
    """Return the last object described. Each refers only to those before it."""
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
                    parts[name] = _read_part(archive, name)
                return parts[name]
        return value

    for description in descriptions:
        kind = class_saved_as(description["kind"])
        fields = {name: rebuild(value) for name, value in description["fields"].items()}
        objects.append(kind(**fields))
    return objects[-1]
