"""One spelling for each class, across the named classes and every file."""

from collections.abc import Sequence

from tellwhich.data.dataset import Dataset
from tellwhich.data.labels import Label, label_key, tags_in
from tellwhich.data.tags import TAG_SEPARATORS, split_tags

Tags = tuple[str, ...]


class Spelling:
    """Each label is spelled as it first is: among the named classes, and then in the parts."""

    def __init__(self, parts: Sequence[Dataset], named: Sequence[str]) -> None:
        # The rows of a large file that are not in memory keep that file's spelling.
        settled = parts[0].classes if parts[0].account.sampled else []
        in_parts = [label for part in parts for label in part.classes]
        self._standard: dict[str, str] = {}
        for label in [*settled, *named, *in_parts]:
            self._standard.setdefault(label_key(label), label)
        # A sheet's few cells cannot show whether a comma joins two labels, but the classes that are known can.
        leading = parts[0].classes if len(parts) > 1 and not named else []
        self._whole = set(map(label_key, [*settled, *named, *leading]))
        self._tags: dict[Label, Tags] = {}

    def standard(self, label: str) -> str:
        return self._standard.setdefault(label_key(label), label.strip())

    def tags_of(self, label: Label) -> Tags:
        if label not in self._tags:
            pieces = [piece for tag in tags_in(label) for piece in self._split(tag)]
            self._tags[label] = tuple(dict.fromkeys(self.standard(piece) for piece in pieces if piece.strip()))
        return self._tags[label]

    def _split(self, tag: str) -> list[str]:
        if label_key(tag) not in self._whole:
            for separator in TAG_SEPARATORS:
                pieces = list(filter(None, split_tags(tag, separator)))
                if len(pieces) > 1 and self._whole.issuperset(map(label_key, pieces)):
                    return pieces
        return [tag]
