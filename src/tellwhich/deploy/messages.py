"""The shapes of requests and answers, which follow Hugging Face's for text classification."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from tellwhich.data.given import inputs_of
from tellwhich.data.inputs import Inputs
from tellwhich.deploy.unusable import Unusable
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
    confidence: float | None = Field(None, description="For multi-label models: the probability of the whole set.")
    review: bool | None = None
    review_below: float | None = Field(
        None, description="The confidence that the precision needs. Null if it is out of reach, and all is marked."
    )
    unfamiliar: bool | None = None
    unusable_features: dict[str, Literal["unknown_category", "not_a_number"]] | None = Field(
        None, description="The extra columns whose values meant nothing to the model. Left out if there are none."
    )
    words_for: list[Word] | None = None
    words_against: list[Word] | None = None


class Problem(BaseModel):
    error: str


class LabelColumn(NamedTuple):
    name: str
    review_below: float | None  # At the precision that was asked for.


def scores_of(
    predictions: Sequence[Prediction], unusable: Sequence[Unusable], columns: Sequence[LabelColumn], top_k: int | None
) -> list[dict[str, Any]]:
    """Return a text's labels in the shape of `Score`, one label column after another."""
    if len(columns) == 1:
        return _scores_in_column(predictions[0], unusable[0], columns[0], top_k)
    scores = []
    for prediction, own_unusable, column in zip(predictions, unusable, columns, strict=True):
        if prediction.label is not None:
            in_column = _scores_in_column(prediction, own_unusable, column, top_k)
            scores += [{"column": column.name, **score} for score in in_column]
    return scores


def _scores_in_column(
    prediction: Prediction, unusable: Unusable, column: LabelColumn, top_k: int | None
) -> list[dict[str, Any]]:
    """The chosen labels come first, and the first also carries what is said of the text as a whole."""
    if isinstance(prediction.label, str):
        scores = _single_label_scores(prediction.top, prediction.label, top_k)
    else:
        scores = _multi_label_scores(prediction.top, prediction.label, top_k)
        scores[0]["confidence"] = prediction.confidence
    first = scores[0]
    if unusable:
        first["unusable_features"] = unusable
    if prediction.review is not None:
        first["review"] = prediction.review
        first["review_below"] = column.review_below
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
