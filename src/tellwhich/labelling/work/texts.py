"""The different texts of a file, in the order in which they are drawn."""

import hashlib
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tellwhich.data.cells import unguarded

NO_TEXT = -1
KEY_BYTES = 8  # Two of half a million texts share a key about once in a hundred million files.
FIRST_PICKABLE_KEY = "8"  # Keys are hexadecimal, so half of the texts come before this.
CLOSING_MARKS = ".!。！ "


def plain_form(text: str) -> str:
    """Return what copies share. Other marks stay, since `:)` is not `:(`. Saved answers depend on this form."""
    folded = " ".join(unicodedata.normalize("NFC", text.casefold()).split())
    return folded.rstrip(CLOSING_MARKS) or folded


def _key_of(form: str) -> str:
    return hashlib.blake2b(form.encode(errors="surrogatepass"), digest_size=KEY_BYTES).hexdigest()


@dataclass(frozen=True, eq=False)
class Texts:
    """A text stands for all of its copies. Its key is a hash of it, so an answer follows it wherever its row goes.

    They are sorted by key, which is a random order. So the first few are a fair sample, however many are taken.
    """

    keys: list[str]
    written: list[str]  # As in each one's first row.
    first_rows: np.ndarray
    copies: np.ndarray  # How many rows have each.
    of_row: np.ndarray  # Each row's text, or NO_TEXT.

    @classmethod
    def of(cls, cells: Sequence[str], given_labels: Mapping[int, tuple[str, ...]]) -> "Texts":
        """Copies that the file labels differently stay apart, so that neither label is lost."""
        written = unguarded(cells)
        forms = list(map(plain_form, written))
        labels_of_form = defaultdict(set)
        for row, names in given_labels.items():
            labels_of_form[forms[row]].add(names)
        for row, names in given_labels.items():
            if forms[row] and len(labels_of_form[forms[row]]) > 1:
                forms[row] = "\n".join([forms[row], "", *names])

        rows = np.flatnonzero(list(map(bool, forms)))
        row_keys = np.array([_key_of(forms[row]) for row in rows.tolist()], str)
        keys, firsts, places, copies = np.unique(row_keys, return_index=True, return_inverse=True, return_counts=True)
        of_row = np.full(len(forms), NO_TEXT)
        of_row[rows] = places
        first_rows = rows[firsts]
        return cls(keys.tolist(), [written[row] for row in first_rows.tolist()], first_rows, copies, of_row)

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def place_of_key(self) -> dict[str, int]:
        return {key: place for place, key in enumerate(self.keys)}

    @cached_property
    def reserved(self) -> int:
        """How many of the first texts are kept for the random draw. None of them is ever shown with a suggestion."""
        return bisect_left(self.keys, FIRST_PICKABLE_KEY)

    @cached_property
    def rows(self) -> int:
        """How many rows have a text."""
        return int(self.copies.sum())

    @property
    def empty_rows(self) -> int:
        return len(self.of_row) - self.rows
