"""What a page calls each label: one short name, the same throughout, that no other label has."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from tellwhich.base.display import LABEL_CHARACTERS, quantity, short_names
from tellwhich.data.cells import Tags
from tellwhich.evaluation.scorecard import Scorecard
from tellwhich.features.ngrams.words import spoken_words

# A label of so few rows and so many words may be a text that was typed or pasted into the wrong cell.
MOST_STRAY_ROWS = 2
FEWEST_STRAY_WORDS = 3
RECOGNISED_LETTERS = 12  # A sentence quotes at least so many of a label's first or last letters, if it has them.


@dataclass(frozen=True)
class Names:
    of_label: Mapping[str, str]
    withheld: frozenset[str]  # The labels that may be texts, on a page that quotes none.

    @classmethod
    def of(cls, quoting: bool, *rows_by_label: Mapping[str, int]) -> "Names":
        """Each mapping counts the labels of some rows, such as the training rows and the test rows."""
        most_rows: Counter[str] = Counter()
        for counts in rows_by_label:
            for label, rows in counts.items():
                most_rows[label] = max(most_rows[label], rows)
        strays = [] if quoting else [label for label, rows in most_rows.items() if _may_be_a_text(label, rows)]
        stand_ins = {label: f"(rare label {number})" for number, label in enumerate(strays, start=1)}
        short = short_names((label for label in most_rows if label not in stand_ins), LABEL_CHARACTERS)
        return cls(short | stand_ins, frozenset(strays))

    def __getitem__(self, label: str) -> str:
        return self.of_label[label]

    def of_row(self, label: str | Tags) -> str:
        if isinstance(label, str):
            return self[label]
        return ", ".join(self[tag] for tag in label) or "no label"

    def on_scorecard(self, card: Scorecard) -> Scorecard:
        classes = [self[label] for label in card.classes]
        return card if classes == card.classes else replace(card, classes=classes)

    def shortened(self) -> dict[str, str]:
        """Return the whole label behind each name that is only a part of it."""
        return {name: label for label, name in self.of_label.items() if name != label and label not in self.withheld}

    def discreet(self, sentences: Iterable[str]) -> list[str]:
        """Return the sentences that were worded elsewhere, less any that quotes a withheld label."""
        letters = [_letters(label) for label in self.withheld]
        signs = [sign for own in letters for sign in (own[:RECOGNISED_LETTERS], own[-RECOGNISED_LETTERS:])]
        return [sentence for sentence in sentences if not any(sign in _letters(sentence) for sign in signs)]

    def on_withheld(self) -> list[str]:
        if not self.withheld:
            return []
        labels = quantity(len(self.withheld), "rare label reads", "rare labels read")
        return [
            f"{labels} like a text in the wrong cell. Such a label is numbered here, and remarks on it are left out."
        ]


def _may_be_a_text(label: str, rows: int) -> bool:
    """A label with no row at all was named as a class, and came from no cell."""
    return 0 < rows <= MOST_STRAY_ROWS and len(spoken_words(label)) >= FEWEST_STRAY_WORDS


def _letters(text: str) -> str:
    """Return what is left alike however a text is quoted."""
    for escape in ("\\n", "\\r", "\\t"):
        text = text.replace(escape, "")
    return "".join(filter(str.isalnum, text))
