"""A later file's label replaces an earlier one's for the same row."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle

import numpy as np

from tellwhich.base.display import quantity
from tellwhich.data.cells import unguarded
from tellwhich.data.dataset import Dataset, Rows
from tellwhich.data.inputs import Inputs
from tellwhich.data.labels import label_key
from tellwhich.data.origins import Origin
from tellwhich.workflow.gathering.spelling import Tags

RowKey = tuple[str, ...]  # A row's text, and then its extra columns.


def row_keys(inputs: Inputs) -> list[RowKey]:
    """Return what is equal for one row in two files, although a spreadsheet has had its way with one of them."""
    extras = (map(label_key, cells) for cells in inputs.features.values())
    return list(zip(unguarded(inputs.plain_texts()), *extras, strict=True))


@dataclass
class Relabelled:
    """The labelled rows of all the parts. An earlier row takes the new label, and so keeps its group and its time."""

    tags: list[Tags]
    origins: np.ndarray
    spent: np.ndarray  # Whether each only corrects or confirms another.
    notices: list[str]


def relabelled(parts: Sequence[Dataset], rows: Rows, tags: list[Tags], is_checked: np.ndarray) -> Relabelled:
    """`is_checked` says which rows have a usable label from a person."""
    assert rows.origins is not None
    result = Relabelled(list(tags), rows.origins.copy(), np.zeros(len(rows), bool), [])
    keys = row_keys(rows.inputs)
    earlier: dict[RowKey, list[int]] = defaultdict(list)
    start = 0
    for part in parts:
        own = (start + np.flatnonzero(is_checked[start : start + len(part)])).tolist()
        if part.account.suspected_rows is None:
            pairs = _matched_by_key(own, keys, earlier)
        else:
            named = {row: part.account.suspected_rows[int(part.rows.ids[row - start])] for row in own}
            pairs = _matched_by_number(named, keys, rows.ids, earlier)
            result.spent[start : start + len(part)] = True
            if strays := len(own) - len({new for _, new in pairs}):
                name = part.account.name
                result.notices.append(f"Left out {quantity(strays, 'row')} of {name} that no earlier file has.")
        _apply(pairs, result, part)
        for row in own:
            if not result.spent[row]:
                earlier[keys[row]].append(row)
        start += len(part)
    return result


def _matched_by_key(later: list[int], keys: list[RowKey], earlier: dict[RowKey, list[int]]) -> list[tuple[int, int]]:
    """Pair earlier rows with later ones. Where there are too few later copies to go round, they take turns."""
    copies: dict[RowKey, list[int]] = defaultdict(list)
    for row in later:
        if keys[row] in earlier:
            copies[keys[row]].append(row)
    return [pair for key, new in copies.items() for pair in zip(earlier[key], cycle(new))]


def _matched_by_number(
    named: dict[int, int], keys: list[RowKey], ids: np.ndarray, earlier: dict[RowKey, list[int]]
) -> list[tuple[int, int]]:
    """A suspect names its row. If the file has been sorted since, it stands for every row with its text."""
    rows_of_text: dict[str, dict[int, int]] = defaultdict(dict)
    for (text, *_), rows in earlier.items():
        rows_of_text[text] |= {int(ids[row]): row for row in rows}
    pairs = []
    for new, number in named.items():
        with_text = rows_of_text[keys[new][0]]
        pairs += [(old, new) for old in ([with_text[number]] if number in with_text else with_text.values())]
    return pairs


def _apply(pairs: list[tuple[int, int]], result: Relabelled, part: Dataset) -> None:
    changed = sum(set(result.tags[old]) != set(result.tags[new]) for old, new in pairs)
    for old, new in pairs:
        result.tags[old], result.spent[new] = result.tags[new], True
        if result.origins[new] == Origin.RANDOM:  # Once it has been drawn fairly, a row stays so.
            result.origins[old] = Origin.RANDOM
    if pairs:
        confirmed = f", and confirms {len(pairs) - changed:,}" if changed < len(pairs) else ""
        result.notices.append(f"{part.account.name} corrects {quantity(changed, 'earlier label')}{confirmed}.")
