"""From a request's body to the JSON of its answer, and how long that should take."""

import json
import pickle
import time
from dataclasses import dataclass
from typing import NamedTuple

from tellwhich.base.errors import InputError
from tellwhich.data.inputs import Inputs
from tellwhich.deploy.messages import LabelColumn, Refusal, read_query, scores_of
from tellwhich.deploy.unusable import unusable_features
from tellwhich.features.store import FeatureStore
from tellwhich.model.classifier import AnyModel

PIECE_SECONDS = 0.25  # A large request gives way to others this often, though never within a text.
# A model is timed on some short texts and on one long one. The quickest of several rounds counts.
PROBE_TEXTS = 8
PROBE_CHARACTERS = 2_000
PROBE_ROUNDS = 3
# An explanation scores a text without each of its words. It takes those of a long text out in runs.
CHARACTERS_PER_WORD = 4
MOST_EXPLAINED_VERSIONS = 500


class Options(NamedTuple):
    precision: float | None = None
    explain: bool = False


@dataclass(frozen=True)
class Question:
    inputs: Inputs
    options: Options = Options()
    top_k: int | None = None


@dataclass(frozen=True)
class Piece:
    """Some texts of a large request. The server's main process only passes it on, so it stays packed."""

    question: bytes
    texts: int
    seconds: float


@dataclass(frozen=True)
class Pace:
    """How long a model takes if every member is asked. It is timed, since that holds for any model on any machine."""

    text_seconds: float
    character_seconds: float

    @classmethod
    def of(cls, model: AnyModel) -> "Pace":
        """Time the model, which also has every member load what it needs."""
        short_texts = [f"Text {number}" for number in range(PROBE_TEXTS)]
        long_text = " ".join(f"café {number}," for number in range(PROBE_CHARACTERS))[:PROBE_CHARACTERS]
        text_seconds = _least_seconds(model, short_texts) / PROBE_TEXTS
        long_text_seconds = _least_seconds(model, [long_text])
        # Noise could make the difference zero or less, so at least a tenth of the time is put down to length.
        length_seconds = max(long_text_seconds - text_seconds, long_text_seconds / 10)
        return cls(text_seconds, length_seconds / PROBE_CHARACTERS)

    def of_text(self, characters: int) -> float:
        return self.text_seconds + characters * self.character_seconds

    def of_explained_text(self, characters: int) -> float:
        versions = min(2 + characters // CHARACTERS_PER_WORD, MOST_EXPLAINED_VERSIONS)
        return versions * self.of_text(characters)

    def of_each(self, question: Question) -> list[float]:
        """Return the seconds for each row. All of its cells count towards its length."""
        inputs = question.inputs
        columns = [inputs.texts, *inputs.features.values()]
        if inputs.pairs:
            columns.append(inputs.pairs)
        seconds_for = self.of_explained_text if question.options.explain else self.of_text
        return [seconds_for(sum(map(len, cells))) for cells in zip(*columns, strict=True)]


def _least_seconds(model: AnyModel, texts: list[str]) -> float:
    pairs = texts if model.columns.pair else None
    features = {name: [""] * len(texts) for name in model.columns.features}
    rounds = []
    for _ in range(PROBE_ROUNDS):
        inputs = model.inputs(texts, pairs, features)
        started = time.perf_counter()
        for own in model.per_column:
            own.blend.warm_up(FeatureStore(inputs))
        answers(model, [Question(inputs)])
        rounds.append(time.perf_counter() - started)
    return min(rounds)


def read_question(model: AnyModel, body: bytes) -> Question:
    query = read_query(body)
    try:
        inputs = query.as_inputs(model.columns.features)
    except InputError as error:
        raise Refusal(422, str(error)) from None
    parameters = query.parameters
    if parameters is None:
        return Question(inputs)
    return Question(inputs, Options(parameters.precision, parameters.explain), parameters.top_k)


def answers(model: AnyModel, questions: list[Question]) -> list[bytes]:
    """Return, for each question, its texts' scores as the items of a JSON list. All must have the same options."""
    options = questions[0].options
    try:
        inputs = Inputs.concatenated([model.inputs(question.inputs) for question in questions])
        every_label = max(len(own.labels) for own in model.per_column)
        # The texts come from many clients, so none of them may sway the marks of the others.
        predictions = model.classified(inputs, options.precision, every_label, options.explain, as_one_file=False)
    except InputError as error:
        raise Refusal(422, str(error)) from None
    columns = _label_columns(model, options.precision)
    encoded = []
    start = 0
    for question in questions:
        end = start + len(question.inputs)
        scores = [
            scores_of(predictions[row], unusable_features(model, inputs, row), columns, question.top_k)
            for row in range(start, end)
        ]
        without_brackets = json.dumps(scores)[1:-1]
        encoded.append(without_brackets.encode())
        start = end
    return encoded


def _label_columns(model: AnyModel, precision: float | None) -> list[LabelColumn]:
    columns = []
    for own in model.per_column:
        review_below = None if precision is None else own.automation(precision).threshold
        columns.append(LabelColumn(own.columns.label[0], review_below))
    return columns


def cut_into_pieces(model: AnyModel, body: bytes, pace: Pace) -> list[Piece]:
    question = read_question(model, body)
    row_seconds = pace.of_each(question)
    pieces = []
    start = 0
    piece_seconds = 0.0
    for end, seconds in enumerate(row_seconds, 1):
        piece_seconds += seconds
        is_last_row = end == len(row_seconds)
        if is_last_row or piece_seconds + row_seconds[end] > PIECE_SECONDS:
            part = Question(question.inputs.take(range(start, end)), question.options, question.top_k)
            pieces.append(Piece(pickle.dumps(part), end - start, piece_seconds))
            start = end
            piece_seconds = 0.0
    return pieces


def answer_piece(model: AnyModel, piece: Piece) -> bytes:
    (answer,) = answers(model, [pickle.loads(piece.question)])
    return answer
