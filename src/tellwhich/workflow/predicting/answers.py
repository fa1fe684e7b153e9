"""The columns that `predict` adds to a table."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tellwhich.data.arrays import arrow_of
from tellwhich.data.cells import tags_class
from tellwhich.data.inputs import Inputs
from tellwhich.data.texts import PackedTexts, text_scalar
from tellwhich.data.writers.form import encodable
from tellwhich.features.store import FeatureStore
from tellwhich.model.classifier import Model
from tellwhich.model.predictions import labels_of

DECIMALS = 6


@dataclass(frozen=True)
class AnswerOptions:
    """What to say about each row."""

    precision: float | None = None
    top_k: int | None = None
    explain: bool = False

    def schema(self, model: Model) -> pa.Schema:
        fields = [("prediction", pa.list_(pa.string()) if model.multi_label else pa.string())]
        fields.append(("confidence", pa.float64()))
        if self.precision is not None:
            fields += [("review", pa.bool_()), ("unfamiliar", pa.bool_())]
        for rank in range(1, min(self.top_k or 0, len(model.labels)) + 1):
            fields += [(f"label_{rank}", pa.string()), (f"probability_{rank}", pa.float64())]
        if self.explain:
            fields += [("words_for", pa.string()), ("words_against", pa.string())]
        return pa.schema(fields)


def answer(model: Model, inputs: Inputs, options: AnswerOptions) -> pa.Table:
    """Return a row of answers for each. An empty text gets only a mark for review, since training sets those aside."""
    schema, blank = options.schema(model), inputs.blank_rows()
    filled = inputs.take(np.flatnonzero(~blank)) if blank.any() else inputs
    parts = [pa.table(_columns(model, store, options), schema=schema) for store in model.batches(model.inputs(filled))]
    if not blank.any():
        return pa.concat_tables(parts)
    no_answer = [arrow_of(np.ones(1, bool)) if own.name == "review" else pa.nulls(1, own.type) for own in schema]
    places = np.where(blank, len(filled), np.cumsum(~blank) - 1)
    return pa.concat_tables([*parts, pa.table(no_answer, schema=schema)]).take(arrow_of(places))


def _columns(model: Model, store: FeatureStore, options: AnswerOptions) -> list[pa.Array]:
    found, classes = model.predictions_for(store), _strings(model.labels)
    if model.multi_label:
        columns = [pa.array(labels_of(found.decided, classes.to_pylist()), pa.list_(pa.string()))]
    else:
        columns = [classes.take(arrow_of(found.decided))]
    columns.append(arrow_of(found.confidence.round(DECIMALS)))
    if options.precision is not None:
        columns += [arrow_of(found.review(model.review_threshold(options.precision))), arrow_of(found.unfamiliar)]
    if options.top_k:
        places, probabilities = found.top(options.top_k)
        for ranked, probability in zip(places.T, probabilities.T, strict=True):
            columns += [classes.take(arrow_of(ranked)), arrow_of(probability.round(DECIMALS))]
    if options.explain:
        explanations = model.explanations(store.inputs, found)
        columns.append(_strings([_words(own.supporting) for own in explanations]))
        columns.append(_strings([_words(own.opposing) for own in explanations]))
    return columns


def _words(effects: tuple[tuple[str, float], ...]) -> str:
    return ", ".join(word for word, _ in effects)


def _strings(texts: list[str]) -> pa.Array:
    return PackedTexts.of(list(map(encodable, texts))).to_arrow().cast(pa.string())


def as_written_in(suffix: str, answers: pa.Table, classes: list[str]) -> pa.Table:
    """Return the answers in the types that a format has. Several labels become one cell where it has no lists."""
    if suffix in (".jsonl", ".parquet"):
        return answers
    columns = answers.columns
    if pa.types.is_list(columns[0].type):
        tags = tags_class(classes)
        columns[0] = pa.array([None if own is None else str(tags(own)) for own in columns[0].to_pylist()], pa.string())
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
