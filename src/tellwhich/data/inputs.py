"""All that a model may look at: texts, and any second texts and extra columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from tellwhich.base import limits
from tellwhich.base.display import shorten
from tellwhich.base.errors import require_choice
from tellwhich.data.texts import Places, blank_rows, concatenated_texts, items_at, longest_over, texts_at


@dataclass(frozen=True, eq=False)
class Inputs:
    texts: Sequence[str]
    pairs: Sequence[str] | None = None
    features: Mapping[str, list[str]] = field(default_factory=dict)
    clean: str | None = None  # The cleaning that the texts have had.

    @classmethod
    def concatenated(cls, parts: Sequence["Inputs"]) -> "Inputs":
        first = parts[0]
        return cls(
            concatenated_texts(part.texts for part in parts),
            None if first.pairs is None else concatenated_texts(part.pairs for part in parts if part.pairs is not None),
            {name: [cell for part in parts for cell in part.features[name]] for name in first.features},
            first.clean,
        )

    def __len__(self) -> int:
        return len(self.texts)

    def take(self, places: Places) -> "Inputs":
        return Inputs(
            texts_at(self.texts, places),
            None if self.pairs is None else texts_at(self.pairs, places),
            {name: items_at(cells, places) for name, cells in self.features.items()},
            self.clean,
        )

    def reworded(self, texts: Sequence[str], pairs: Sequence[str] | None) -> "Inputs":
        return Inputs(texts, pairs, self.features, self.clean)

    def every_text(self) -> Sequence[str]:
        """Return the texts, and then any second texts."""
        return self.texts if self.pairs is None else concatenated_texts([self.texts, self.pairs])

    def joined(self) -> Sequence[str]:
        """Return one text per row, with both parts of a pair."""
        return self.texts if self.pairs is None else [f"{a}\n{b}" for a, b in zip(self.texts, self.pairs, strict=True)]

    def parts_of(self, row: int) -> tuple[str, ...]:
        """Return a row's text, or both texts of its pair."""
        return (self.texts[row],) if self.pairs is None else (self.texts[row], self.pairs[row])

    def quoted(self, row: int, characters: int) -> str:
        """Return the start of a row's text on one line. The parts of a pair share the room, with a bar between them."""
        parts = self.parts_of(row)
        return " | ".join(shorten(part, characters // len(parts)) for part in parts)

    def plain_texts(self) -> list[str]:
        """Return what a row's text still is after a spreadsheet has changed its line ends and spaces."""
        return [" ".join(text.split()) for text in self.joined()]

    def blank_rows(self) -> np.ndarray:
        """Say which rows have no text. A pair has none if both of its parts are blank."""
        blank = blank_rows(self.texts)
        return blank if self.pairs is None else blank & blank_rows(self.pairs)

    def require_short_texts(self) -> None:
        for texts in (self.texts, self.pairs or ()):
            limits.require_short_enough("A text", longest_over(texts, limits.TEXT_CHARACTERS))

    def cleaned(self, clean: str | None) -> "Inputs":
        if clean is None or clean == self.clean:
            return self
        from tellwhich.data.mail import clean_email

        require_choice("way to clean texts", clean, ["email"])
        pairs = None if self.pairs is None else list(map(clean_email, self.pairs))
        return Inputs(list(map(clean_email, self.texts)), pairs, self.features, clean)
