"""The shapes of requests and answers, which follow Hugging Face's for text classification."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from tellwhich.data.given import inputs_of
from tellwhich.data.inputs import Inputs
from tellwhich.model.classifier import Prediction

MOST_TEXTS, MOST_EXPLAINED_TEXTS = 1_024, 32


class Refusal(Exception):
    """A request that gets an error status, with the cause and the remedy."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(status, message)
        self.status, self.message = status, message

    @property
    def headers(self) -> dict[str, str]:
        return {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}.get(self.status, {})


class Item(BaseModel):
    model_config = ConfigDict(strict=True)
    text: str
    text_pair: str | None = None
    features: dict[str, str | float | bool | None] | None = None


class Parameters(BaseModel):
    model_config = ConfigDict(strict=True)
    top_k: Annotated[int, Field(ge=1)] | None = Field(None, description="How many labels to give. By default, all.")
    precision: Annotated[float, Field(gt=0, lt=1)] | None = Field(None, description="Adds the review mark.")
    explain: bool = False


class Query(BaseModel):
    # Describing each of a million wrong items would take gigabytes.
    inputs: str | Item | Annotated[list[str | Item], Field(fail_fast=True)]
    parameters: Parameters | None = None

    def items(self) -> list[str | Item]:
        return self.inputs if isinstance(self.inputs, list) else [self.inputs]

    def as_inputs(self, feature_names: tuple[str, ...]) -> Inputs:
        items = self.items()
        texts = [item if isinstance(item, str) else item.text for item in items]
        pairs = [getattr(item, "text_pair", None) for item in items]
        given = [getattr(item, "features", None) or {} for item in items]
        features = {name: [own[name] for own in given] for name in feature_names if all(name in own for own in given)}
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
    label: str
    score: float
    predicted: bool | None = Field(None, description="For multi-label models: whether the label passes its threshold.")
    review: bool | None = None
    unfamiliar: bool | None = None
    words_for: list[Word] | None = None
    words_against: list[Word] | None = None


class Problem(BaseModel):
    error: str


def scores_of(found: Prediction, top_k: int | None) -> list[dict[str, Any]]:
    """Return a text's labels, the chosen ones first. The first also carries whatever else was asked for."""
    chosen = (found.label,) if isinstance(found.label, str) else found.label
    ranked = found.top if found.top[0][0] == found.label else sorted(found.top, key=lambda pair: pair[0] not in chosen)
    scores: list[dict[str, Any]] = [{"label": label, "score": score} for label, score in ranked[:top_k]]
    if not isinstance(found.label, str):
        for entry in scores:
            entry["predicted"] = entry["label"] in chosen
    if found.review is not None:
        scores[0] |= {"review": found.review, "unfamiliar": found.unfamiliar}
    if found.explanation:
        for name, words in (("words_for", found.explanation.supporting), ("words_against", found.explanation.opposing)):
            scores[0][name] = [{"word": word, "weight": weight} for word, weight in words]
    return scores
