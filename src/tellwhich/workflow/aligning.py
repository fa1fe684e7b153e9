"""Matching the labels of some rows to the classes that are known already, however they are spelled."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from tellwhich.base.errors import InputError, listing
from tellwhich.data.labels import Label, label_key, natural_order, tags_in
from tellwhich.data.origins import NO_TAGS
from tellwhich.data.tags import find_tag_separator, split_tags
from tellwhich.data.targets import encode_labels


def aligned_labels(labels: list[Label], known: Sequence[str], multi_label: bool) -> tuple[np.ndarray, list[str]]:
    """Encode labels by their place in `known`, and add any others at the end. Return them, and all the classes."""
    if multi_label:
        tags = _as_tags(labels, known)
        places, classes = _places(set(chain.from_iterable(tags)), known)
        return encode_labels(tags, places, multi_label), classes
    single = _as_single_labels(labels)
    places, classes = _places(set(single), known)
    return encode_labels(single, places, multi_label), classes


def require_some_known(truth: np.ndarray, classes: list[str], known: list[str], data_name: str) -> None:
    """`classes` are the known ones and then any others."""
    has_known = truth[:, : len(known)].any() if truth.ndim == 2 else (truth < len(known)).any()
    if len(classes) > len(known) + 1 and not has_known:
        raise InputError(
            f"The labels in {data_name} are {listing(classes[len(known) :], 4)}, and none is one of the "
            f"model's: {listing(known, 4)}.",
            "Write them as the model does, or name another column with --label.",
        )


def _as_tags(labels: list[Label], known: Sequence[str]) -> list[tuple[str, ...]]:
    # A test file may put something else between its tags than the training file did. The model's labels show what.
    cells = list(chain.from_iterable(map(tags_in, labels)))
    separator = find_tag_separator([*known, *cells])

    def split(label: Label) -> Sequence[str]:
        if isinstance(label, tuple):
            return [tag for cell in label for tag in split(cell)]
        return split_tags(label, separator) if separator and label not in known else [label]

    def is_label(tag: str) -> bool:
        return bool(tag.strip()) and (tag in known or tag not in NO_TAGS)

    return [tuple(filter(is_label, split(label))) for label in labels]


def _as_single_labels(labels: list[Label]) -> list[str]:
    if any(isinstance(label, tuple) and len(label) != 1 for label in labels):
        raise InputError("These rows have several labels, but the model gives one.", "Train on multi-label data.")
    return [label[0] if isinstance(label, tuple) else label for label in labels]


def _places(spellings: set[str], known: Sequence[str]) -> tuple[dict[str, int], list[str]]:
    """Return each spelling's place among the classes, and the classes."""
    classes = list(known)
    place_of_spelling = {label: place for place, label in enumerate(known)}
    place_of_key = {label_key(label): place for place, label in enumerate(known)}
    for spelling in natural_order(spellings - set(known)):
        key = label_key(spelling)
        if key not in place_of_key:
            place_of_key[key] = len(classes)
            classes.append(spelling.strip())
        place_of_spelling[spelling] = place_of_key[key]
    return place_of_spelling, classes
