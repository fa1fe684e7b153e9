"""The shapes of requests and answers, which follow Hugging Face's for text classification."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from tellwhich.data.given import inputs_of
from tellwhich.data.inputs import Inputs
from tellwhich.evaluation.review import ASSUMPTION
from tellwhich.model.predictions import Prediction

MOST_TEXTS = 1_024
MOST_EXPLAINED_TEXTS = 32
REVIEW_PROMISE = f"With a precision, the texts that are not marked for review are right that often. {ASSUMPTION}"

Weighted = Sequence[tuple[str, float]]  # Labels with their probabilities, or words with their weights.


class Refusal(Exception):
    """A request that gets an error status, with the cause and the remedy."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(status, message)
        self.status = status
        self.message = message

    @property
    def headers(self) -> dict[str, str]:
        if self.status == 401:
            return {"WWW-Authenticate": "Bearer"}
        if self.status == 429:
            return {"Retry-After": "1"}
        return {}


class Item(BaseModel):
    model_config = ConfigDict(strict=True)
    text: str
    text_pair: str | None = None
    features: dict[str, str | float | bool | None] | None = None


class Parameters(BaseModel):
    model_config = ConfigDict(strict=True)
    top_k: Annotated[int, Field(ge=1)] | None = Field(None, description="How many labels to give. By default, all.")
    precision: Annotated[float, Field(gt=0, lt=1)] | None = Field(None, description=REVIEW_PROMISE)
    explain: bool = False


class Query(BaseModel):
    # Describing each of a million wrong items would take gigabytes.
    inputs: str | Item | Annotated[list[str | Item], Field(fail_fast=True)]
    parameters: Parameters | None = None

    def items(self) -> list[str | Item]:
        return self.inputs if isinstance(self.inputs, list) else [self.inputs]

    def as_inputs(self, feature_names: tuple[str, ...]) -> Inputs:
        """Second texts, and each extra column, count as given only if every item has them."""
        items = self.items()
        texts = [item if isinstance(item, str) else item.text for item in items]
        pairs = [None if isinstance(item, str) else item.text_pair for item in items]
        cells_by_item = [getattr(item, "features", None) or {} for item in items]
        features = {}
        for name in feature_names:
            if all(name in cells for cells in cells_by_item):
                features[name] = [cells[name] for cells in cells_by_item]
        return inputs_of(texts, None if None in pairs else pairs, features)


def read_query(body: bytes) -> Query:
    try:
        query = Query.model_validate_json(body)
    except ValidationError as error:
        first = error.errors(include_input=False, include_url=False)[0]
        where = ".".join(map(str, first["loc"][:2])) or "body"
        raise Refusal(422, f'{where}: {first["msg"]}. Send {{"inputs": "a text"}}.') from None
    most = MOST_EXPLAINED_TEXTS if query.parameters and query.parameters.explain else MOST_TEXTS
    if len(query.items()) > most:
        raise Refusal(413, f"A request may hold {most:,} texts. Send them in several.")
    return query


class Word(BaseModel):
    word: str
    weight: float


class Score(BaseModel):
    column: str | None = Field(None, description="For models of several label columns: the one that has this label.")
    label: str
    score: float
    predicted: bool | None = Field(None, description="For multi-label models: whether the label passes its threshold.")
    review: bool | None = None
    unfamiliar: bool | None = None
    words_for: list[Word] | None = None
    words_against: list[Word] | None = None


class Problem(BaseModel):
    error: str


def scores_of(predictions: Sequence[Prediction], columns: Sequence[str], top_k: int | None) -> list[dict[str, Any]]:
    """Return a text's labels in the shape of `Score`, one label column after another."""
    if len(predictions) == 1:
        return _scores_in_column(predictions[0], top_k)
    answered = ((column, own) for column, own in zip(columns, predictions, strict=True) if own.label is not None)
    return [{"column": column, **score} for column, own in answered for score in _scores_in_column(own, top_k)]


def _scores_in_column(prediction: Prediction, top_k: int | None) -> list[dict[str, Any]]:
    """The chosen labels come first, and the first also carries whatever else was asked for."""
    if isinstance(prediction.label, str):
        scores = _single_label_scores(prediction.top, prediction.label, top_k)
    else:
        scores = _multi_label_scores(prediction.top, prediction.label, top_k)
    first = scores[0]
    if prediction.review is not None:
        first["review"] = prediction.review
        first["unfamiliar"] = prediction.unfamiliar
    if prediction.explanation:
        first["words_for"] = _words(prediction.explanation.supporting)
        first["words_against"] = _words(prediction.explanation.opposing)
    return scores


def _single_label_scores(ranked: Weighted, chosen: str, top_k: int | None) -> list[dict[str, Any]]:
    likeliest, _ = ranked[0]
    if likeliest != chosen:
        ranked = _chosen_first(ranked, (chosen,))
    return [{"label": label, "score": score} for label, score in ranked[:top_k]]


def _multi_label_scores(ranked: Weighted, chosen: tuple[str, ...], top_k: int | None) -> list[dict[str, Any]]:
    ranked = _chosen_first(ranked, chosen)
    return [{"label": label, "score": score, "predicted": label in chosen} for label, score in ranked[:top_k]]


def _chosen_first(ranked: Weighted, chosen: tuple[str, ...]) -> Weighted:
    return sorted(ranked, key=lambda label_and_score: label_and_score[0] not in chosen)


def _words(weighted_words: Weighted) -> list[dict[str, Any]]:
    return [{"word": word, "weight": weight} for word, weight in weighted_words]
