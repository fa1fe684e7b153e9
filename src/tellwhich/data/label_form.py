"""Settling how the labels are written, so that every later batch of rows is read in the same way."""

from dataclasses import replace

from tellwhich.base.errors import InputError, listing
from tellwhich.data import names
from tellwhich.data.batches import Batch
from tellwhich.data.columns import Columns
from tellwhich.data.extracting import holds_only_flags, label_cells, labels_in
from tellwhich.data.indicators import indicator_vectors, numbered_width
from tellwhich.data.sheets import coded_column
from tellwhich.data.tags import are_spaced_tags, find_tag_separator


def with_label_form(columns: Columns, spread: str | None, batch: Batch, remembered: Columns | None) -> Columns:
    """`spread` is the pattern or the repeated name that found the label's columns, if one did."""
    was_spread = remembered is not None and remembered.spread is not None
    are_flags = "*" in str(spread) and all(holds_only_flags(batch, name) for name in columns.label)
    if spread and (was_spread or (len(columns.label) > 1 and not are_flags)):
        columns = replace(columns, spread=spread)
    if remembered is None:
        return _with_form_of_cells(columns, batch)
    return _with_form_of_model(columns, batch, remembered.vector_width)


def _with_form_of_cells(columns: Columns, batch: Batch) -> Columns:
    if len(columns.label) > 1:
        one_hot = all(len(tags) == 1 for tags in labels_in(batch, columns) if tags is not None)
        return replace(columns, one_hot=one_hot)
    cells = label_cells(batch, columns.label[0], columns.tag_separator)
    width = numbered_width(indicator_vectors(cells))
    is_from_page = coded_column(batch.names()) == columns.label[0]  # It writes several labels as a list.
    if not width and set(map(type, cells)) <= {str} and not is_from_page:
        separator = find_tag_separator(cells)
        if not separator and names.ends_in(columns.label[0], names.TAGS) and are_spaced_tags(cells):
            separator = " "  # As Zendesk writes them.
        columns = replace(columns, tag_separator=separator)
    return replace(columns, vector_width=width)


def _with_form_of_model(columns: Columns, batch: Batch, trained_width: int | None) -> Columns:
    if columns.flags or columns.spread:
        return columns
    cells = label_cells(batch, columns.label[0], columns.tag_separator)
    width = numbered_width(indicator_vectors(cells, trained_width or None))
    if width and trained_width and width != trained_width:
        raise InputError(
            f"{listing(columns.label)} has {width:,} values in a row, and the model has {trained_width:,} labels.",
            "Give a 0 or a 1 for each of the model's labels, in the order used in training.",
        )
    return replace(columns, vector_width=width)
