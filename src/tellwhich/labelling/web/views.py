"""The work as the page shows it. Texts travel as JSON strings. Only charts are markup, which escapes its names."""

from collections import Counter
from typing import Any

import numpy as np

from tellwhich.base.display import shorten
from tellwhich.labelling.desk import Desk
from tellwhich.labelling.learning.grouping import Group
from tellwhich.labelling.searching import Query
from tellwhich.labelling.web.figures import figures, finish_state
from tellwhich.labelling.work.coding import Coding, Way
from tellwhich.labelling.work.source import Source
from tellwhich.labelling.work.texts import Texts

SHOWN_CHARACTERS = 100_000  # Of the text that is asked about: more than half an hour's reading.
LISTED_CHARACTERS, CONTEXT_CHARACTERS = 1_500, 80
UNFOLDED_CHARACTERS = 200  # A list shows three lines of each text, so a match beyond these would be out of sight.
CELL_CHARACTERS, SHOWN_CELLS = 500, 200
EXAMPLE_CHARACTERS = 400


def state(desk: Desk, tab: str) -> dict[str, Any]:
    coding, to_undo = desk.coding, desk.last_to_undo(tab)
    sizes = _class_sizes(coding)
    return {
        "name": desk.source.path.name,
        "seen": desk.ledger.newest,
        "revision": desk.ledger.revision,
        "multiLabel": coding.multi_label,
        "classes": [{**vars(own), "texts": sizes[own.id]} for own in coding.classes.values()],
        "question": _question(desk, tab),
        "undo": to_undo and {"number": to_undo.number, "description": to_undo.description},
        "progress": _progress(coding),
        "figures": figures(desk, sizes),
        "finish": finish_state(desk),
        "notices": [*desk.notices, *_on_input(desk.source)],
    }


def _class_sizes(coding: Coding) -> Counter[str]:
    sizes: Counter[str] = Counter()
    for classes, texts in coding.texts_by_classes.items():
        sizes.update(dict.fromkeys(classes, texts))
    return sizes


def _on_input(source: Source) -> list[str]:
    if not source.has_changed():
        return []
    return [
        f"{source.path.name} has changed since it was opened. This page goes on with its rows as they were, and "
        "your answers are safe. To take up the changes, stop the command and run it again."
    ]


def _progress(coding: Coding) -> dict[str, int]:
    texts = coding.texts
    return {
        "rows": texts.rows,
        "emptyRows": texts.empty_rows,
        "labelledRows": int(texts.copies @ coding.is_labelled),
        "labelledTexts": int(np.count_nonzero(coding.is_labelled)),
        "skipped": int(np.count_nonzero(coding.is_skipped)),
    }


def _question(desk: Desk, tab: str) -> dict[str, Any] | None:
    coding, findings, texts = desk.coding, desk.learner.findings, desk.source.texts
    place = desk.tabs.question_for(tab, coding, findings)
    if place is None:
        return None
    cells = list(desk.source.other_cells(place).items())[:SHOWN_CELLS]
    return {
        "place": place,
        "text": texts.written[place][:SHOWN_CHARACTERS],
        "unshownCharacters": max(0, len(texts.written[place]) - SHOWN_CHARACTERS),
        "heading": shorten(desk.source.text_heading, CELL_CHARACTERS),
        "row": desk.source.row_number(place),
        "copies": int(texts.copies[place]),
        "cells": [[shorten(name, CELL_CHARACTERS), shorten(cell, CELL_CHARACTERS)] for name, cell in cells],
        "isDrawn": place < texts.reserved,
        "isCheck": bool(coding.is_labelled[place]),
        "suggestions": findings.suggestions.get(place, []),
    }


def listed_text(source: Source, coding: Coding, place: int, query: Query) -> dict[str, Any]:
    answer = coding.answer_at(place)
    return {
        "place": place,
        "pieces": _marked_pieces(source.texts.written[place], query),
        "row": source.row_number(place),
        "copies": int(source.texts.copies[place]),
        "classes": answer and answer.classes,
        "way": Way(coding.ways[place]).name.lower(),
    }


def _marked_pieces(text: str, query: Query) -> list[str]:
    """Return a stretch of the text from just before its first match. Every second piece is a match."""
    spans = query.spans_in(text)
    first_match = spans[0][0] if spans else 0
    start = first_match - CONTEXT_CHARACTERS if first_match > UNFOLDED_CHARACTERS else 0
    end, done = start + LISTED_CHARACTERS, start
    pieces = []
    for first, last in spans:
        if done <= first < end:
            pieces += [text[done:first], text[first:last]]
            done = last
    pieces.append(text[done:end] + ("…" if len(text) > end else ""))
    if start:
        pieces[0] = f"…{pieces[0]}"
    return pieces


def group(texts: Texts, found: Group) -> dict[str, Any]:
    examples = [shorten(texts.written[place], EXAMPLE_CHARACTERS) for place in found.examples]
    return {"share": found.share, "words": found.words, "examples": examples}
