"""Each character's kind and lower case, from a table that is part of the model format."""

from functools import cache
from importlib.resources import files

import numpy as np

# A run of letters is a word. A mark joins what it follows. Punctuation and solo characters (emoji, and the letters
# of scripts without spaces) are each a word of their own.
SPACE, LETTER, MARK, PUNCTUATION, SOLO, IGNORED = range(6)
TABLE_SIZE = 0x20000  # Above it lie rare Han characters, which are solo, and from 0xE0000 tags, which are ignored.


@cache
def character_table(keep_case: bool = False) -> np.ndarray:
    """Return, for each code point, its kind in the top byte and the character to read it as below that."""
    with (files(__package__) / "characters.npz").open("rb") as file, np.load(file) as table:
        codes = np.arange(TABLE_SIZE) + (0 if keep_case else table["shifts"])
        return table["kinds"].astype(np.uint32) << 24 | codes.astype(np.uint32)
