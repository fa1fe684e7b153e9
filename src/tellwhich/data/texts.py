"""A column of texts: a list where Python gave it, and Arrow's layout where a file did.

Everything else takes either as a `Sequence[str]`. Only the functions here tell the two apart, in order to be quick.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise, repeat
from typing import TYPE_CHECKING, TypeVar, overload

import numpy as np

from tellwhich.base.normalising import is_surely_nfc, normalised

if TYPE_CHECKING:
    import pyarrow as pa

T = TypeVar("T")
Places = Sequence[int] | np.ndarray  # Rows, counted from 0.
DECODED_ROWS = 4096  # Iterating copies so many texts' bytes at a time.
# In UTF-8, every kind of space starts with one of these bytes.
_STARTS_A_SPACE = np.isin(np.arange(256), [*b"\t\n\v\f\r\x1c\x1d\x1e\x1f ", 0xC2, 0xE1, 0xE2, 0xE3])


@dataclass(frozen=True, eq=False)
class PackedTexts(Sequence[str]):
    """Texts end to end as UTF-8: text i is `data[offsets[i]:offsets[i + 1]]`. The kernel reads them as they are."""

    data: np.ndarray
    offsets: np.ndarray  # From 0.
    known_nfc: bool = False  # Whether they have been found to be in Unicode's composed form.

    @classmethod
    def of(cls, texts: Sequence[str]) -> "PackedTexts":
        """Half of a surrogate pair, which UTF-8 cannot hold, becomes a question mark."""
        if isinstance(texts, PackedTexts):
            return texts
        if all(map(str.isascii, texts)):
            return cls(np.frombuffer("".join(texts).encode(), np.uint8), _offsets(texts), known_nfc=True)
        return cls.of_bytes(list(map(str.encode, texts, repeat("utf-8"), repeat("replace"))))

    @classmethod
    def of_bytes(cls, encoded: Sequence[bytes], known_nfc: bool = False) -> "PackedTexts":
        return cls(np.frombuffer(b"".join(encoded), np.uint8), _offsets(encoded), known_nfc)

    @classmethod
    def of_arrow(cls, strings: "pa.Array | pa.ChunkedArray") -> "PackedTexts":
        """A null becomes an empty text."""
        import pyarrow as pa

        from tellwhich.data.arrays import in_one_piece

        array = in_one_piece(strings.cast(pa.large_string()))
        if array.null_count:
            array = array.fill_null(text_scalar(""))
        if not len(array):
            return cls.of([])
        _, offset_bytes, text_bytes = array.buffers()
        offsets = np.frombuffer(offset_bytes, np.int64)[array.offset : array.offset + len(array) + 1]
        return cls(np.frombuffer(text_bytes, np.uint8)[offsets[0] : offsets[-1]], offsets - offsets[0])

    def to_arrow(self) -> "pa.Array":
        import pyarrow as pa

        return pa.LargeStringArray.from_buffers(len(self), pa.py_buffer(self.offsets), pa.py_buffer(self.data))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @overload
    def __getitem__(self, place: int) -> str: ...

    @overload
    def __getitem__(self, place: slice) -> "PackedTexts": ...

    def __getitem__(self, place: int | slice) -> "str | PackedTexts":
        if isinstance(place, slice):
            return self.take(range(len(self))[place])
        row = range(len(self))[place]
        return self.data[self.offsets[row] : self.offsets[row + 1]].tobytes().decode()

    def __iter__(self) -> Iterator[str]:
        for first in range(0, len(self), DECODED_ROWS):
            part = self[first : first + DECODED_ROWS]
            data = part.data.tobytes()
            yield from [data[start:end].decode() for start, end in pairwise(part.offsets.tolist())]

    def take(self, places: Places) -> "PackedTexts":
        if isinstance(places, range) and places.step == 1 and places:
            offsets = self.offsets[places.start : places.stop + 1]
            return PackedTexts(self.data[offsets[0] : offsets[-1]], offsets - offsets[0], self.known_nfc)
        from tellwhich.data.arrays import arrow_of

        taken = PackedTexts.of_arrow(self.to_arrow().take(arrow_of(np.asarray(places, np.int64))))
        return PackedTexts(taken.data, taken.offsets, self.known_nfc)


def _offsets(pieces: Sequence[str] | Sequence[bytes]) -> np.ndarray:
    offsets = np.zeros(len(pieces) + 1, np.int64)
    np.fromiter(map(len, pieces), np.int64, len(pieces)).cumsum(out=offsets[1:])
    return offsets


def text_scalar(text: str) -> "pa.Scalar":
    """As `pyarrow.scalar`, which would import pandas."""
    return PackedTexts.of([text]).to_arrow()[0]


def packed_in_nfc(texts: Sequence[str]) -> PackedTexts:
    """Return the texts as the kernel reads them."""
    packed = PackedTexts.of(texts)
    if not packed.known_nfc and not is_surely_nfc(packed.data):
        packed = PackedTexts.of(list(map(normalised, packed)))
    return PackedTexts(read_only(packed.data), packed.offsets, known_nfc=True)


def read_only(data: np.ndarray) -> np.ndarray:
    """numba would compile the kernel a second time for an array that can be written to."""
    view = data.view()
    view.flags.writeable = False
    return view


def texts_at(texts: Sequence[str], places: Places) -> Sequence[str]:
    return texts.take(places) if isinstance(texts, PackedTexts) else items_at(texts, places)


def items_at(items: Sequence[T], places: Places) -> list[T]:
    return [items[place] for place in (places.tolist() if isinstance(places, np.ndarray) else places)]


def concatenated_texts(columns: Iterable[Sequence[str]]) -> Sequence[str]:
    parts = list(columns)
    packed = [part for part in parts if isinstance(part, PackedTexts)]
    if len(parts) == 1:
        return parts[0]
    if len(packed) < len(parts):
        return list(chain.from_iterable(parts))
    offsets = np.concatenate([[0], *map(sizes_of, packed)]).cumsum()
    return PackedTexts(np.concatenate([part.data for part in packed]), offsets, all(part.known_nfc for part in packed))


def sizes_of(texts: Sequence[str]) -> np.ndarray:
    """Return how much room each text takes: in bytes if they are packed, and otherwise in characters."""
    return np.diff(texts.offsets if isinstance(texts, PackedTexts) else _offsets(texts))


def longest_over(texts: Sequence[str], characters: int) -> int:
    """Return the length of the longest text, or 0 if that is not over so many characters."""
    if isinstance(texts, PackedTexts):
        texts = items_at(texts, np.flatnonzero(sizes_of(texts) > characters))
    longest = max(map(len, texts), default=0)
    return longest if longest > characters else 0


def blank_rows(texts: Sequence[str]) -> np.ndarray:
    """Say which texts are empty or all spaces."""
    if not isinstance(texts, PackedTexts):
        if all(texts) and not any(map(str.isspace, texts)):
            return np.zeros(len(texts), bool)
        return np.array([not text.strip() for text in texts])
    blank = sizes_of(texts) == 0
    filled = np.flatnonzero(~blank)
    if _STARTS_A_SPACE[texts.data[texts.offsets[filled]]].any():
        import pyarrow.compute as pc

        from tellwhich.data.arrays import numpy_of

        blank |= numpy_of(pc.utf8_is_space(texts.to_arrow()))
    return blank
