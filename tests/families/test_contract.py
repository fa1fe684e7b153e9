"""What every family promises."""

import subprocess
import sys
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from samples import accuracy, paraphrases, tagged, topics

import tellwhich
from tellwhich.data.targets import Targets
from tellwhich.families import FAMILIES, family_named
from tellwhich.families.protocol import Job
from tellwhich.features.similarity.relations import Relations
from tellwhich.features.store import FeatureStore

TEXTS = [*topics(40, seed=9).texts, "", "   ", "好 😀 \ud800", "bababa " * 700]
SMALL = {"epochs": 12, "width": 32, "dimensions": 24, "learning_rate": 0.01}


def options(name, checkpoint):
    special = {
        "encoder": {"encoder": checkpoint},
        "finetune": {"encoder": checkpoint, "learning_rate": 2e-3, "epochs": 4},
        "mlp": {"learning_rate": 0.01},
        "gbdt": {"rounds": 80},
    }
    return {"family": name, "settings": special.get(name, SMALL if "nn" in name else {}), "seed": 3}


@pytest.mark.parametrize("name", FAMILIES)
def test_the_contract(name, checkpoint, tmp_path, monkeypatch):
    data = topics(700, clarity=1)
    monkeypatch.setenv("TELLWHICH_THREADS", "1" if hasattr(family_named(name), "device") else "2")
    model = tellwhich.train(data, **options(name, checkpoint))
    probabilities = model.predict_proba(TEXTS)
    assert accuracy(model, topics(200, seed=1, clarity=1)) > 0.75
    assert ((probabilities >= 0) & (probabilities <= 1)).all()
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert np.array([model.predict_proba(text) for text in TEXTS]) == pytest.approx(probabilities, abs=1e-5)
    assert (
        [model.predict(text) for text in TEXTS]
        == model.predict(TEXTS)
        == [found.label for found in model.classify(TEXTS)]
    )
    assert model.classify(TEXTS[0], explain=True).explanation.supporting
    assert name in ("naive-bayes", "encoder") or len(model.record.candidates[0].curves["loss"]) > 1

    model.save(tmp_path / "m")
    assert (tellwhich.load(tmp_path / "m").predict_proba(TEXTS) == probabilities).all()
    with zipfile.ZipFile(tmp_path / "m") as archive:
        contents = b"".join(map(archive.read, archive.namelist()))
    assert not any(text.encode() in contents for text in data.texts[:50])
    assert b"site-packages" not in contents
    script = "import sys, tellwhich; tellwhich.load(sys.argv[1]).predict(['a']); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script, tmp_path / "m"], text=True).split()
    assert not {"torch", "xgboost", "sklearn", "dask", "huggingface_hub", "tellwhich.families"} & set(loaded)

    monkeypatch.setenv("TELLWHICH_THREADS", "1")
    assert tellwhich.train(data, plan=model, cache=False).predict_proba(TEXTS) == pytest.approx(probabilities, abs=1e-5)


@pytest.mark.parametrize("name", [name for name in FAMILIES if name not in ("stacked-rnn", "cnn-rnn")])
def test_several_labels(name, checkpoint):
    model = tellwhich.train(tagged(700), **options(name, checkpoint))
    assert tellwhich.evaluate(model, tagged(200, seed=1)).to_dict()["micro_f1"] > 0.7


@pytest.mark.parametrize("name", FAMILIES)
def test_tripled_rows_with_shuffled_labels_stay_at_chance(name, checkpoint):
    texts, labels = topics(300).texts, np.random.default_rng(0).permutation(["a", "b"] * 150).tolist()
    data = tellwhich.Dataset(
        texts + [text.upper() + "!" for text in texts] + [text.replace(" ", ", ") for text in texts], labels * 3
    )
    found = tellwhich.train(data, **options(name, checkpoint)).estimate
    assert found.value < 0.67  # A model that saw copies of the held-out rows would score near 1.


@pytest.mark.parametrize("name", ["naive-bayes", "svm", "embedding-bag", "gbdt", "mlp", "encoder"])
def test_pairs_learn_from_what_two_texts_share(name, checkpoint):
    assert accuracy(tellwhich.train(paraphrases(400), **options(name, checkpoint)), paraphrases(100, seed=1)) > 0.85


@pytest.mark.parametrize("name", ["naive-bayes", "svm", "embedding-bag", "gbdt", "mlp", "cnn", "encoder"])
def test_extra_columns_count_beside_the_text(name, checkpoint):
    def orders(seed):
        amounts = np.random.default_rng(seed).uniform(0, 100, 500)
        features = {"amount": amounts, "channel": ["web", "mail"] * 250}
        return tellwhich.Dataset(topics(500, seed).texts, np.where(amounts > 50, "large", "small"), features=features)

    model = tellwhich.train(orders(0), **options(name, checkpoint))
    assert accuracy(model, orders(1)) > 0.7
    with pytest.raises(tellwhich.InputError, match="'amount'"):
        model.predict("a text")


@pytest.mark.parametrize("name", [name for name in FAMILIES if "rnn" not in name and name != "sepcnn"])
def test_rows_count_by_their_weights(name, checkpoint):
    data, misled = topics(1100, classes=2, clarity=1), np.arange(1100) < 600
    true = data.targets().labels
    targets = replace(Targets.of(data.classes, true ^ misled), weights=np.where(misled, 0.01, 1).astype(np.float32))
    job = Job(FeatureStore(data.inputs), targets, Relations.none(1100), cache=False)
    settings = options(name, checkpoint)["settings"]
    fit = family_named(name, settings).learner(job).fit(np.arange(1000), np.arange(1000, 1100))
    assert np.mean((fit.scores[:, 0] > 0) == true[1000:]) > 0.75


@pytest.mark.parametrize("name", FAMILIES)
def test_an_unknown_setting_lists_the_known_ones(name):
    with pytest.raises(tellwhich.InputError, match="'colour' is not a setting.*known ones are: \\w+, "):
        tellwhich.train(topics(9), family=name, settings={"colour": "red"})


@pytest.mark.parametrize(
    "setting",
    [
        {"c": "-1"},
        {"c": "0"},
        {"epochs": "1.5"},
        {"words": "3-1"},
        {"values": "tf"},
        {"words": "0"},
        {"stop_words": "@missing"},
    ],
)
def test_a_bad_value_is_an_input_error(setting):
    with pytest.raises(tellwhich.InputError):
        tellwhich.train(topics(9), family="svm", settings=setting)
