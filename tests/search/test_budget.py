"""A run keeps to its budget, by a clock that the tests control."""

import time

import pytest
from samples import accuracy, topics

import tellwhich
from tellwhich.base.deadline import Deadline, Skipped
from tellwhich.families.encoder import planning
from tellwhich.families.protocol import Job
from tellwhich.features.similarity.relations import Relations
from tellwhich.features.store import FeatureStore
from tellwhich.search import tuning


@pytest.fixture
def slow_encoder(embedding_clock, monkeypatch):
    embedding_clock(lambda encoder: 20 * 11.5)  # Twenty texts a second, since the samples have 11.5 tokens on average.
    monkeypatch.setattr(tuning, "MOST_TRIALS", 3)


def test_an_encoder_that_would_take_most_of_the_budget_is_tuned_on_fewer_rows(checkpoint, slow_encoder):
    # Every row would take 200 of the 300 seconds.
    options = {"encoder": checkpoint, "settings": {"head": "logistic"}, "cache": False}
    model = tellwhich.train(topics(4000), family="encoder", tune=True, budget=300, **options)
    assert [trial["score"] is not None for trial in model.record.trials] == [True] * 3
    assert "of the 4,000 rows" in model.summary()
    assert model.record.seconds < 300


def test_an_encoder_that_is_too_slow_to_tune_is_still_trained(checkpoint, slow_encoder):
    # The rows, shuffled and as written, take 100 of the 180 seconds, and are too few to give any up.
    options = {"encoder": checkpoint, "settings": {"head": "logistic"}, "cache": False}
    model = tellwhich.train(topics(1000), family="encoder", tune=True, budget=180, **options)
    assert "encoder was not tuned" in model.summary()
    assert model.record.plan.steps[0].settings["rows"] == 1000


@pytest.mark.parametrize("budget", [200, 400])
def test_the_default_contest_uses_most_of_its_budget_and_no_more(budget, checkpoint, slow_encoder):
    # Every row would take 500 seconds.
    data, started = topics(10_000, clarity=0.6), time.time()
    model = tellwhich.train(data, encoder=checkpoint, budget=budget, cache=False)
    assert 0.7 * budget < time.time() - started <= budget
    assert "encoder" in [step.family for step in model.record.plan.steps]


def test_a_machine_that_slows_down_after_the_forecast_still_ends_in_time(checkpoint, slow_encoder, monkeypatch):
    monkeypatch.setattr(planning, "_probe", lambda *_: 1e-9)
    started = time.time()
    model = tellwhich.train(topics(10_000), family="encoder", encoder=checkpoint, budget=200, cache=False)
    assert time.time() - started <= 200
    settings = model.record.plan.steps[-1].settings
    assert settings["rows"] > settings["scored_rows"] == 1200


@pytest.mark.parametrize(
    ("seconds", "expected"),
    [
        (1e4, (512, 20_000, 20_000)),
        (5000, (384, 20_000, 20_000)),  # Twice 20,000 texts take 6,360 s at 512 tokens, and 4,390 s at 384.
        (2000, (256, 20_000, 4000)),
        (400, (256, 4390, 1200)),
        (170, (128, 4390, 1200)),
        (30, (64, 1271, 635)),
        (20, None),
    ],
)
def test_a_slow_machine_gives_up_rows_then_tokens_then_the_encoder(seconds, expected, monkeypatch):
    class Long:
        name, identity = "long", b""
        most_tokens = stated_tokens = 512
        subwords = type("Subwords", (), {"tokens": staticmethod(lambda texts, most: [[0] * most] * len(texts))})

    # At 5,000 tokens a second, 256 tokens take 256 * (1 + 256 / 1100) / 5000 * 1.06 s, so 400 s hold 5,980 texts.
    # 1,200 of those are for scoring, and the highest power of 1.1 within the other 4,780 is 4,390.
    monkeypatch.setattr(planning, "_probe", lambda *_: 1 / 5000)
    monkeypatch.setattr(planning, "head_seconds", lambda *_: 0.0)
    monkeypatch.setattr(Deadline, "seconds_left", seconds)
    data = topics(20_000)
    job = Job(FeatureStore(data.inputs), data.targets(), Relations.none(len(data)), deadline=Deadline(0))
    request = planning.EmbeddingRequest(Long, max_tokens=0, rows=0)
    if expected:
        planned = planning.plan_embedding(job, request, head_tokens=lambda rows: 0)
        assert (planned.max_tokens, planned.rows, planned.scored_rows) == expected
    else:
        with pytest.raises(Skipped, match="needs about"):
            planning.plan_embedding(job, request, head_tokens=lambda rows: 0)


def test_with_no_time_at_all_there_is_still_a_model():
    model = tellwhich.train(topics(3000), budget=1e-3)
    assert [candidate.outcome for candidate in model.record.candidates][:3] == ["chosen", "skipped", "skipped"]
    assert accuracy(model, topics(300, seed=1)) > 0.9
