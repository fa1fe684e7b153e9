"""From a request's body to the JSON of its answer, and how long that should take."""

import json
import pickle
import time
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from tellwhich.base.errors import InputError
from tellwhich.data.inputs import Inputs
from tellwhich.deploy.messages import Refusal, read_query, scores_of
from tellwhich.features.store import FeatureStore
from tellwhich.model.classifier import Model

PIECE_SECONDS = 0.25  # A large request gives way to others this often, though never within a text.
PROBE_TEXTS, PROBE_CHARACTERS, PROBE_ROUNDS = 8, 2_000, 3
# An explanation scores a text without each of its words. It takes those of a long text out in runs.
CHARACTERS_PER_WORD, MOST_EXPLAINED_VERSIONS = 4, 500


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
    def of(cls, model: Model) -> "Pace":
        """Time the model, which also has every member load what it needs."""

        def seconds(texts: list[str]) -> float:
            features = {name: [""] * len(texts) for name in model.columns.features}
            inputs = model.inputs(texts, texts if model.columns.pair else None, features)
            started = time.perf_counter()
            model.blend.warm_up(FeatureStore(inputs))
            answers(model, [Question(inputs)])
            return time.perf_counter() - started

        short = [f"Text {number}" for number in range(PROBE_TEXTS)]
        long = " ".join(f"café {number}," for number in range(PROBE_CHARACTERS))[:PROBE_CHARACTERS]
        for_short, for_long = (min(seconds(texts) for _ in range(PROBE_ROUNDS)) for texts in (short, [long]))
        text_seconds = for_short / PROBE_TEXTS
        return cls(text_seconds, max(for_long - text_seconds, for_long / 10) / PROBE_CHARACTERS)

    def of_text(self, characters: int, explained: bool = False) -> float:
        versions = min(2 + characters // CHARACTERS_PER_WORD, MOST_EXPLAINED_VERSIONS) if explained else 1
        return versions * (self.text_seconds + characters * self.character_seconds)

    def of_each(self, question: Question) -> list[float]:
        inputs = question.inputs
        columns = filter(None, [inputs.texts, inputs.pairs, *inputs.features.values()])
        return [self.of_text(sum(map(len, cells)), question.options.explain) for cells in zip(*columns, strict=True)]


def read_question(model: Model, body: bytes) -> Question:
    query = read_query(body)
    try:
        inputs = query.as_inputs(model.columns.features)
    except InputError as error:
        raise Refusal(422, str(error)) from None
    if asked := query.parameters:
        return Question(inputs, Options(asked.precision, asked.explain), asked.top_k)
    return Question(inputs)


def answers(model: Model, questions: list[Question]) -> list[bytes]:
    """Return, for each question, its texts' scores as the items of a JSON list. All must have the same options."""
    precision, explain = questions[0].options
    try:
        inputs = Inputs.concatenated([model.inputs(question.inputs) for question in questions])
        found = iter(model.classify(inputs, precision=precision, top_k=len(model.labels), explain=explain))
    except InputError as error:
        raise Refusal(422, str(error)) from None
    scores = ([scores_of(own, asked.top_k) for own in islice(found, len(asked.inputs))] for asked in questions)
    return [json.dumps(own)[1:-1].encode() for own in scores]


def cut_into_pieces(model: Model, body: bytes, pace: Pace) -> list[Piece]:
    question = read_question(model, body)
    seconds = pace.of_each(question)
    pieces, start, total = [], 0, 0.0
    for end in range(1, len(seconds) + 1):
        total += seconds[end - 1]
        if end == len(seconds) or total + seconds[end] > PIECE_SECONDS:
            part = Question(question.inputs.take(range(start, end)), question.options, question.top_k)
            pieces.append(Piece(pickle.dumps(part), end - start, total))
            start, total = end, 0.0
    return pieces


def answer_piece(model: Model, piece: Piece) -> bytes:
    return answers(model, [pickle.loads(piece.question)])[0]
