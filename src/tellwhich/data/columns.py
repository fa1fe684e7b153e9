"""Which columns hold what. A model remembers this."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Columns:
    text: tuple[str, ...] = ("text",)  # Several are joined, as a title and a body are.
    label: tuple[str, ...] = ("label",)  # Several are 0/1 columns.
    pair: str | None = None
    features: tuple[str, ...] = ()
    tag_separator: str | None = None
    one_hot: bool = False  # Whether the 0/1 columns mark exactly one class in every row.
    unnamed_width: int = 0  # The number of columns, if they had no header and go by position.
    group: str | None = None  # Rows that share its value are not independent. It is no input, so predicting needs none.
    vector_width: int | None = None  # The length of labels such as [0, 1, 1]; 0 for other labels, None if unsettled.

    def names(self) -> tuple[str, ...]:
        return (*self.text, *self.label, *filter(None, [self.pair]), *self.features)
