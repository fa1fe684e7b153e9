"""Which columns hold what. A model remembers this."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Columns:
    text: tuple[str, ...] = ("text",)  # Several are joined, as a title and a body are.
    label: tuple[str, ...] = ("label",)  # Several are 0/1 columns, unless they are `spread` or `separate`.
    pair: str | None = None
    features: tuple[str, ...] = ()
    tag_separator: str | None = None
    one_hot: bool = False  # Whether the several label columns mark exactly one class in every row.
    unnamed_width: int = 0  # The number of columns, if they had no header and go by position.
    group: str | None = None  # Rows that share its value are not independent. It is no input, so predicting needs none.
    vector_width: int | None = None  # The length of labels such as [0, 1, 1]; 0 for other labels, None if unsettled.
    # If each label column holds one of a row's labels: the repeated name, or the pattern, that finds those columns.
    spread: str | None = None
    partly_labelled: bool = False  # Whether an empty cell of tags is a row not yet labelled, not one with no label.
    guesses: str | None = None  # Another tool's labels, which stand in wherever no person has given one.
    separate: bool = False  # Whether each of several label columns is a question of its own, with its own model.
    renames: tuple[tuple[str, str], ...] = ()  # Each old name of a class, with its new one.

    @property
    def flags(self) -> bool:
        """Whether each label has a column of 0 and 1."""
        return len(self.label) > 1 and not self.spread and not self.separate

    def names(self) -> tuple[str, ...]:
        return (*self.text, *self.label, *filter(None, [self.pair]), *self.features)
