"""The columns that `predict` adds to a table."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tellwhich.data.arrays import arrow_of, in_one_piece, numpy_of
from tellwhich.data.cells import tags_class
from tellwhich.data.inputs import Inputs
from tellwhich.data.texts import PackedTexts, text_scalar
from tellwhich.data.writers.form import encodable
from tellwhich.evaluation.review import sureness_of
from tellwhich.features.store import FeatureStore
from tellwhich.model.classifier import AnyModel, Model, marked_in_any
from tellwhich.model.predictions import Decisions, Predictions, labels_of

DECIMALS = 6


def suffixes(model: AnyModel) -> list[str]:
    """Return what the names of each label column's answers end in."""
    return [""] if len(model.per_column) == 1 else [f"_{name}" for name in model.columns.label]


@dataclass(frozen=True)
class AnswerOptions:
    """What to say about each row."""

    precision: float | None = None
    top_k: int | None = None
    explain: bool = False

    def schema(self, model: AnyModel) -> pa.Schema:
        """Return that of the answers as they are worked out. They always say which rows are unfamiliar."""
        main, details = [], []
        for own, suffix in zip(model.per_column, suffixes(model), strict=True):
            main.append((f"prediction{suffix}", pa.list_(pa.string()) if own.multi_label else pa.string()))
            main.append((f"confidence{suffix}", pa.float64()))
            for rank in range(1, min(self.top_k or 0, len(own.labels)) + 1):
                details += [(f"label_{rank}{suffix}", pa.string()), (f"probability_{rank}{suffix}", pa.float64())]
            if self.explain:
                details += [(f"words_for{suffix}", pa.string()), (f"words_against{suffix}", pa.string())]
        review = [] if self.precision is None else [("review", pa.bool_())]
        return pa.schema([*main, *review, ("unfamiliar", pa.bool_()), *details])

    def written_schema(self, model: AnyModel) -> pa.Schema:
        schema = self.schema(model)
        return schema.remove(schema.get_field_index("unfamiliar")) if self.precision is None else schema


def answer(model: AnyModel, inputs: Inputs, options: AnswerOptions) -> pa.Table:
    """Return a row of answers for each. An empty text gets only a mark for review, since training sets those aside."""
    schema, blank = options.schema(model), inputs.blank_rows()
    filled = inputs.take(np.flatnonzero(~blank)) if blank.any() else inputs
    parts = [pa.table(_columns(model, store, options), schema=schema) for store in model.batches(model.inputs(filled))]
    if not blank.any():
        return pa.concat_tables(parts)
    no_answer = [arrow_of(np.ones(1, bool)) if own.name == "review" else pa.nulls(1, own.type) for own in schema]
    places = np.where(blank, len(filled), np.cumsum(~blank) - 1)
    return pa.concat_tables([*parts, pa.table(no_answer, schema=schema)]).take(arrow_of(places))


def _columns(model: AnyModel, store: FeatureStore, options: AnswerOptions) -> list[pa.Array]:
    by_column = list(zip(model.per_column, model.predictions_per_column(store), strict=True))
    columns = [column for _, found in by_column for column in _where_it_applies(found, _main_columns(found))]
    if options.precision is not None:
        automations = [own.automation(options.precision) for own in model.per_column]
        columns.append(arrow_of(marked_in_any([found.decisions() for _, found in by_column], automations)))
    columns.append(arrow_of(np.logical_or.reduce([found.unfamiliar for _, found in by_column])))
    for own, found in by_column:
        columns += _where_it_applies(found, _details(own, found, store.inputs, options))
    return columns


def _main_columns(found: Predictions) -> list[pa.Array]:
    classes = _strings(found.classes)
    if found.decided.ndim == 2:
        labels = pa.array(labels_of(found.decided, classes.to_pylist()), pa.list_(pa.string()))
    else:
        labels = classes.take(arrow_of(found.decided))
    return [labels, arrow_of(found.confidence.round(DECIMALS))]


def _details(model: Model, found: Predictions, inputs: Inputs, options: AnswerOptions) -> list[pa.Array]:
    columns = []
    if options.top_k:
        classes = _strings(model.labels)
        places, probabilities = found.top(options.top_k)
        for ranked, probability in zip(places.T, probabilities.T, strict=True):
            columns += [classes.take(arrow_of(ranked)), arrow_of(probability.round(DECIMALS))]
    if options.explain:
        explanations = model.explanations(inputs, found)
        columns.append(_strings([_words(own.supporting) for own in explanations]))
        columns.append(_strings([_words(own.opposing) for own in explanations]))
    return columns


def _where_it_applies(found: Predictions, columns: list[pa.Array]) -> list[pa.Array]:
    if found.applies is None:
        return columns
    return [pc.if_else(arrow_of(found.applies), column, pa.nulls(len(column), column.type)) for column in columns]


def _words(effects: tuple[tuple[str, float], ...]) -> str:
    return ", ".join(word for word, _ in effects)


def _strings(texts: list[str]) -> pa.Array:
    return PackedTexts.of(list(map(encodable, texts))).to_arrow().cast(pa.string())


def decisions_in(answers: pa.Table, model: Model, suffix: str) -> Decisions:
    """Read back the answers for one label column."""
    has_answer = numpy_of(answers[f"confidence{suffix}"].is_valid())
    rows = np.flatnonzero(has_answer)
    given = answers if has_answer.all() else answers.take(arrow_of(rows))
    labels, classes = in_one_piece(given[f"prediction{suffix}"]), _strings(model.labels)
    decided = np.zeros((len(answers), len(classes)), bool) if model.multi_label else np.zeros(len(answers), np.int32)
    sureness = np.zeros(len(answers))
    if len(rows):
        sureness[rows] = sureness_of(numpy_of(given[f"confidence{suffix}"]), numpy_of(given["unfamiliar"]))
        if not model.multi_label:
            decided[rows] = numpy_of(pc.index_in(labels, classes))
        elif len(tags := pc.list_flatten(labels)):
            decided[rows[numpy_of(pc.list_parent_indices(labels))], numpy_of(pc.index_in(tags, classes))] = True
    return Decisions(decided, sureness, has_answer)


def as_written_in(suffix: str, answers: pa.Table, classes: list[str]) -> pa.Table:
    """Return the answers in the types that a format has. Several labels become one cell where it has no lists."""
    if suffix in (".jsonl", ".parquet"):
        return answers
    tags = tags_class(classes)

    def in_one_cell(column: pa.ChunkedArray) -> pa.Array:
        return pa.array([None if own is None else str(tags(own)) for own in column.to_pylist()], pa.string())

    columns = [in_one_cell(column) if pa.types.is_list(column.type) else column for column in answers.columns]
    if suffix != ".xlsx":
        columns = list(map(_as_text, columns))
    return pa.table(columns, answers.column_names)


def _as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if not pa.types.is_floating(column.type):
        return column.cast(pa.string())
    # Arrow writes 1.0 as 1, and a column of those would be read back as whole numbers.
    nothing, texts = text_scalar(""), column.cast(pa.large_string())
    whole = pc.equal(pc.floor(column), column)
    if not pc.any(whole).as_py():
        return texts
    return pc.binary_join_element_wise(texts, pc.if_else(whole, text_scalar(".0"), nothing), nothing)
