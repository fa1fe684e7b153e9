"""A later file's label replaces an earlier one's for the same row."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tellwhich.base.display import quantity
from tellwhich.data.dataset import Dataset, Rows
from tellwhich.data.labels import label_key
from tellwhich.data.origins import Origin
from tellwhich.workflow.gathering.spelling import Tags


@dataclass
class Corrected:
    """The labelled rows of all the parts. An earlier row takes the new label, and so keeps its group and its time."""

    tags: list[Tags]
    origins: np.ndarray
    spent: np.ndarray  # Whether each only corrects or confirms another.
    notices: list[str]


def corrected(
    parts: Sequence[Dataset], rows: Rows, keys: list[str], tags: list[Tags], is_checked: np.ndarray
) -> Corrected:
    """`is_checked` says which rows have a usable label from a person."""
    assert rows.origins is not None
    result = Corrected(list(tags), rows.origins.copy(), np.zeros(len(rows), bool), [])
    extras = [tuple(map(label_key, cells)) for cells in zip(*rows.inputs.features.values(), strict=True)]
    extras = extras or [()] * len(rows)
    earlier: dict[str, list[int]] = defaultdict(list)
    start = 0
    for part in parts:
        own = (start + np.flatnonzero(is_checked[start : start + len(part)])).tolist()
        if part.account.suspected_rows is None:
            pairs = _matched_by_text(own, keys, extras, earlier)
        else:
            named = [part.account.suspected_rows.get(int(part.rows.ids[row - start])) for row in own]
            pairs = _matched_by_number(dict(zip(own, named, strict=True)), keys, rows.ids, earlier)
            result.spent[start : start + len(part)] = True
            if strays := len(own) - len({new for _, new in pairs}):
                result.notices.append(
                    f"Left out {quantity(strays, 'row')} of {part.account.name} that no earlier file has."
                )
        _apply(pairs, result, part)
        for row in own:
            if not result.spent[row]:
                earlier[keys[row]].append(row)
        start += len(part)
    return result


def _matched_by_text(
    later: list[int], keys: list[str], extras: list[tuple[str, ...]], earlier: dict[str, list[int]]
) -> list[tuple[int, int]]:
    """Pair earlier rows with later ones. Where there are too few later copies to go round, the last holds for all."""
    copies: dict[tuple[str, tuple[str, ...]], list[int]] = defaultdict(list)
    for row in later:
        if keys[row] in earlier:
            copies[keys[row], extras[row]].append(row)
    pairs = []
    for (key, extra), new in copies.items():
        old = [row for row in earlier[key] if extras[row] == extra]
        pairs += list(zip(old, new, strict=False)) + [(row, new[-1]) for row in old[len(new) :]]
    return pairs


def _matched_by_number(
    named: dict[int, int | None], keys: list[str], ids: np.ndarray, earlier: dict[str, list[int]]
) -> list[tuple[int, int]]:
    """A suspect names its row. If the file has been sorted since, it stands for every row with its text."""
    pairs = []
    for new, number in named.items():
        with_text = earlier.get(keys[new], [])
        pairs += [(old, new) for old in [row for row in with_text if ids[row] == number] or with_text]
    return pairs


def _apply(pairs: list[tuple[int, int]], result: Corrected, part: Dataset) -> None:
    changed = sum(set(result.tags[old]) != set(result.tags[new]) for old, new in pairs)
    for old, new in pairs:
        result.tags[old], result.spent[new] = result.tags[new], True
        if result.origins[new] == Origin.RANDOM:  # Once it has been drawn fairly, a row stays so.
            result.origins[old] = Origin.RANDOM
    if pairs:
        confirmed = f", and confirms {len(pairs) - changed:,}" if changed < len(pairs) else ""
        result.notices.append(f"{part.account.name} corrects {quantity(changed, 'earlier label')}{confirmed}.")
