import optuna
from samples import topics

import tellwhich
from tellwhich.search import tuning


def test_optuna_can_sample_every_parameter_jointly(monkeypatch):
    studies, create = [], optuna.create_study
    monkeypatch.setattr(optuna, "create_study", lambda **given: studies.append(create(**given)) or studies[-1])
    monkeypatch.setattr(tuning, "MOST_TRIALS", 8)
    tellwhich.train(topics(300), family="svm", tune=True, budget=1e4)
    shared = optuna.search_space.intersection_search_space(studies[0].trials)
    assert set(shared) == {"c", "longest_word_ngram", "min_count", "top_k", "with_characters"}
