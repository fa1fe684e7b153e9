"""Finding the text and label columns from their names and contents."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from tellwhich.base.errors import InputError, listing
from tellwhich.data import names
from tellwhich.data.batches import ArrowBatch, Batch
from tellwhich.data.cells import Row
from tellwhich.data.labels import FLAGS, label_key
from tellwhich.data.numbers import is_written_number
from tellwhich.data.table import Table

PROFILED_ROWS = 5000
# In an export, a column called `Tags` that most rows leave empty is a side note. These names alone leave no doubt.
_SURE_LABELS = ("label", "labels")
_NUMBER_LIST = re.compile(r"\[[-+\d.,e\s]*\]?")  # A long one is seen without its end.
_CODE = re.compile(r"\S*[\d@_/]\S*")
_DATE = re.compile(
    r"(\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d\d?[ -]\w{3,9}[ -]\d{2,4}|\w{3,9} \d\d?, \d{4}|\d\d?:\d\d)(?:\b|T).{0,22}"
)
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u4e00-\u9fff]{1,2}|[^\s\u0e00-\u0eff\u3040-\u30ff\u4e00-\u9fff]+")


@dataclass(frozen=True)
class Profile:
    name: str
    values: list[str]  # The cells that are filled.
    rows: int

    def _mostly(self, fits: Callable[[str], object]) -> bool:
        return sum(bool(fits(value[:50])) for value in self.values) > 0.9 * len(self.values)

    @cached_property
    def distinct(self) -> set[str]:
        return {label_key(value) for value in self.values}

    @cached_property
    def words(self) -> float:
        return sum(len(_WORD.findall(value[:2000])) for value in self.values[:500]) / max(1, len(self.values[:500]))

    @cached_property
    def numeric(self) -> bool:
        return self._mostly(is_written_number) or self._mostly(_NUMBER_LIST.fullmatch)

    @cached_property
    def varied(self) -> bool:
        return len(self.distinct) > 0.6 * len(self.values)

    @cached_property
    def id_or_date(self) -> bool:
        coded = self.varied and self.words <= 1 and len(self.values) > 4 and self._mostly(_CODE.fullmatch)
        named_id = names.ends_in(self.name, names.ID) and not set(names.plain(self.name).split()) & names.LABEL
        return coded or named_id or self._mostly(_DATE.fullmatch)

    @property
    def name_suffices(self) -> bool:
        """Whether a name that suggests a label can be believed, although other columns could be one too."""
        return len(self.values) >= self.rows / 2 or names.plain(self.name) in _SURE_LABELS

    @property
    def flag(self) -> bool:
        return bool(self.values) and self.distinct <= set(FLAGS)


def all_columns(table: Table, batch: Batch) -> list[str]:
    """Return the table's columns, then any that later rows add, with nested ones under dotted names."""
    found = dict.fromkeys(table.columns)
    pending = [("", row) for row in _rows_that_may_add_columns(batch)]
    while pending:
        nested = []
        for prefix, row in pending:
            for name, cell in row.items():
                found[f"{prefix}{name}"] = None
                if type(cell) is dict and prefix.count(".") < 3 and len(cell) < 100:
                    nested.append((f"{prefix}{name}.", cell))
        pending = nested
    return list(found)


def _rows_that_may_add_columns(batch: Batch) -> list[Row]:
    if isinstance(batch, ArrowBatch) and not any(column.type.num_fields for column in batch.table.columns):
        return []
    return batch.take(range(0, len(batch), max(1, len(batch) // PROFILED_ROWS))).rows()


def profile_columns(table: Table, batch: Batch, taken: Sequence[str]) -> list[Profile]:
    columns = all_columns(table, batch)
    parents = {name.rsplit(".", 1)[0] for name in columns if name not in table.columns and "." in name}
    sample = batch.sample(PROFILED_ROWS)
    profiles = [
        Profile(name, [text for cell in sample.texts(name) if (text := cell.strip())], len(sample))
        for name in columns
        if name not in taken and name not in parents
    ]
    return [p for p in profiles if p.values and (p.name not in table.overflow or len(p.values) > 0.9 * p.rows)]


def guess_text(table: Table, profiles: list[Profile]) -> tuple[tuple[str, ...], str]:
    """Return the column or columns that hold the text, and the reason."""
    usable = [p for p in profiles if not p.numeric and not p.id_or_date and names.plain(p.name) not in names.LABEL]
    named = [p for p in profiles if names.plain(p.name) == "text" and not p.numeric]
    longest = max((p.words for p in usable), default=0)
    named = named or [p for p in usable if names.ends_in(p.name, names.TEXT) and p.words >= longest / 3]
    if not named and not usable and len(profiles) != 1:
        raise InputError(
            f"No column of {table.name} is filled with texts. Its columns are {listing(table.columns)}.",
            "Name one with --text.",
        )
    body = max(named or usable or profiles, key=lambda p: (p.words * (1 + p.varied), sum(map(len, p.values))))
    reason = "by its name" if named else "it has the longest texts"
    if table.named:
        titles = [p for p in usable if p is not body and names.ends_in(p.name, names.TITLE)]
        titles = [p for p in titles if p.varied or p.words >= 2][:1]
    else:
        titles = [p for p in usable if p is not body and p.varied and p.words >= 3]
    if not titles:
        return (body.name,), reason
    parts = [*titles, body] if table.named else sorted([*titles, body], key=profiles.index)
    return tuple(p.name for p in parts), "a title and a body, joined"


def guess_pair(columns: Sequence[str]) -> tuple[str, str] | None:
    by_plain = {names.plain(name): name for name in columns}
    return next(((by_plain[a], by_plain[b]) for a, b in names.PAIRS if a in by_plain and b in by_plain), None)


def guess_label(table: Table, profiles: list[Profile]) -> tuple[tuple[str, ...], str]:
    """Return the column that holds the label, or the 0/1 columns that do, and the reason."""
    named = [p for p in profiles if names.plain(p.name) in names.LABEL]
    if len(named) == 1 and named[0].name_suffices:
        return (named[0].name,), "by its name"
    possible = [p for p in profiles if not p.id_or_date and p.words <= 12]
    repeating = [p for p in possible if not p.varied and len(p.distinct) > 1 and len(p.values) >= 0.05 * p.rows]
    flags = [p for p in possible if p.flag]
    if len(named) == 1:
        named += [p for p in repeating if p is not named[0]]
    candidates = named or repeating or (possible if len(possible) == 1 else [])
    hinted = [p for p in candidates if set(names.plain(p.name).split()) & names.LABEL and not p.flag]
    if len(hinted) == 1 and (hinted[0].name_suffices or len(candidates) == 1):
        return (hinted[0].name,), "by its name"
    if len(flags) > 1 and all(p.flag for p in candidates):
        return tuple(p.name for p in flags), "each holds only 0 and 1"
    if len(candidates) == 1:
        return (candidates[0].name,), "the only column whose values repeat"
    ratings = [p for p in candidates if names.ends_in(p.name, names.RATING)]
    if len(ratings) == 1 and all(p.numeric for p in candidates):
        return (ratings[0].name,), "by its name"
    if candidates:
        raise InputError(
            f"Several columns of {table.name} could be the label: {listing(p.name for p in candidates)}.",
            "Name one with --label.",
        )
    raise InputError(
        f"No column of {table.name} looks like a label. Its columns are {listing(table.columns)}.",
        "Name one with --label. If the columns were split wrongly, give --separator, and put double quotes around "
        "texts that hold it.",
    )
