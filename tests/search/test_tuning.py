import time

import optuna
import pytest
from samples import topics

import tellwhich
from tellwhich.families import embedding
from tellwhich.features.encoder import Encoder
from tellwhich.search import tuning


@pytest.fixture
def slow_encoder(monkeypatch):
    """A clock that moves only while texts are embedded, by a twentieth of a second for each."""
    now, run = [1e9], Encoder.run

    def slowly(self, tokens):
        now[0] += len(tokens) / 20
        return run(self, tokens)

    monkeypatch.setattr(Encoder, "run", slowly)
    monkeypatch.setattr(time, "time", lambda: now[0])
    monkeypatch.setattr(time, "perf_counter", lambda: now[0] + time.monotonic() / 1e6)
    monkeypatch.setattr(embedding, "head_seconds", lambda *_: 0.0)
    monkeypatch.setattr(tuning, "MOST_TRIALS", 3)


def test_an_encoder_that_would_take_most_of_the_budget_is_tuned_on_fewer_rows(checkpoint, slow_encoder):
    # Every row would take 200 of the 300 seconds.
    options = {"encoder": checkpoint, "settings": {"head": "logistic"}, "cache": False}
    model = tellwhich.train(topics(4000), family="encoder", tune=True, budget=300, **options)
    assert [trial["score"] is not None for trial in model.record.trials] == [True] * 3
    assert "of the 4,000 rows" in model.summary()
    assert model.record.seconds < 300


def test_an_encoder_that_is_too_slow_to_tune_is_still_trained(checkpoint, slow_encoder):
    # The rows take 50 of the 90 seconds, and are too few to give any up.
    options = {"encoder": checkpoint, "settings": {"head": "logistic"}, "cache": False}
    model = tellwhich.train(topics(1000), family="encoder", tune=True, budget=90, **options)
    assert "encoder was not tuned" in model.summary()
    assert model.record.plan.steps[0].settings["rows"] == 1000


def test_optuna_can_sample_every_parameter_jointly(monkeypatch):
    studies, create = [], optuna.create_study
    monkeypatch.setattr(optuna, "create_study", lambda **given: studies.append(create(**given)) or studies[-1])
    monkeypatch.setattr(tuning, "MOST_TRIALS", 8)
    tellwhich.train(topics(300), family="svm", tune=True, budget=1e4)
    shared = optuna.search_space.intersection_search_space(studies[0].trials)
    assert set(shared) == {"c", "longest_word_ngram", "min_count", "top_k", "with_characters"}
