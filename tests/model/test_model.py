import io
import json
import pickle
import random
import zipfile

import numpy as np
import pytest
from samples import CUES, FILLER, ROOT, topics
from saved.write import every_probability

import tellwhich
from tellwhich import InputError
from tellwhich.model.saved_names import SAVED_NAMES

SAVED = ROOT / "tests/saved"


def rewritten(source, target, change):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return target


def array_bytes(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda name, data: data.replace(b'"version": 2', b'"version": 99'), "newer tellwhich.*Upgrade"),
        (lambda name, data: data.replace(b'"Linear"', b'"os.system"'), "not a tellwhich model"),
        (lambda name, data: array_bytes(np.array([{}])) if name == "parts/0.npy" else data, "allow_pickle"),
        (lambda name, data: array_bytes(np.zeros((1, 3))) if name == "parts/2.npy" else data, "a weight for each"),
    ],
)
def test_a_changed_file_is_refused(model_file, tmp_path, change, words):
    with pytest.raises(InputError, match=words):
        tellwhich.load(rewritten(model_file, tmp_path / "m", change))


def test_a_short_foreign_or_missing_file_is_refused(model_file, tmp_path):
    whole = model_file.read_bytes()
    flipped = whole[:9000] + bytes([whole[9000] ^ 1]) + whole[9001:]
    for contents in (whole[: len(whole) // 2], flipped, b"", pickle.dumps({}), b"text,label\n"):
        (tmp_path / "m").write_bytes(contents)
        with pytest.raises(InputError, match="damaged or cut short"):
            tellwhich.load(tmp_path / "m")
    with pytest.raises(InputError, match="No such file"):
        tellwhich.load(tmp_path / "missing")


def test_a_graph_may_not_read_other_files(tmp_path):
    import onnx

    def outside(name, data):
        if not name.endswith(".bin"):
            return data
        graph = onnx.load_from_string(data)
        graph.graph.initializer[0].external_data.add(key="location", value="secret.txt")
        return graph.SerializeToString()

    with pytest.raises(InputError, match="its own weights"):
        tellwhich.load(rewritten(SAVED / "cnn.tellwhich", tmp_path / "m", outside))


def test_a_failed_save_leaves_the_old_model(model, tmp_path, monkeypatch):
    def full(*arguments, **options):
        raise OSError(28, "No space left on device")

    (tmp_path / "m").write_text("old")
    monkeypatch.setattr(np, "save", full)
    with pytest.raises(InputError, match="No space"):
        model.save(tmp_path / "m")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("path", sorted(SAVED.glob("*.tellwhich")), ids=lambda path: path.stem)
def test_stored_models_keep_their_answers(path):
    expected, model = json.loads(path.with_suffix(".json").read_text()), tellwhich.load(path)
    assert every_probability(model, expected["inputs"]) == pytest.approx(
        np.array(expected["probabilities"]), abs=5e-3 if "encoder" in path.stem else 1e-4
    )
    assert json.loads(json.dumps(model.predict(**expected["inputs"]))) == expected["labels"]
    assert model.summary()


def test_every_kind_of_object_is_in_a_stored_model():
    manifests = [json.loads(zipfile.ZipFile(path).read("manifest.json")) for path in SAVED.glob("*.tellwhich")]
    assert {entry["kind"] for manifest in manifests for entry in manifest["objects"]} == set(SAVED_NAMES)


def test_one_string_gives_one_answer_and_none_gives_none(model):
    text = " ".join(CUES["login"][:3])
    assert (model.predict(text), model.predict([text]), model.predict([])) == ("login", ["login"], [])
    assert (model.predict_proba(text).shape, model.predict_proba([]).shape, model.classify([])) == ((3,), (0, 3), [])
    assert [label for label, _ in model.classify(text, top_k=2).top][0] == "login"
    assert pickle.loads(pickle.dumps(model)).predict(text) == "login"


@pytest.mark.parametrize(
    "text", ["", "qwfp zxcv arst", "Das Paket ist nicht angekommen", f"{CUES['login'][0]} qwfp zxcv arst neio"]
)
def test_an_unfamiliar_text_is_unsure_and_marked(model, text):
    found = model.classify(text, precision=0.6)
    assert (found.unfamiliar, found.review) == (True, True)
    assert found.confidence == model.predict_proba(text).max() < 0.45


def test_the_precision_target_holds_on_new_rows(model):
    future = topics(4000, seed=1)
    kept = [
        found.label == label
        for found, label in zip(model.classify(future.texts, precision=0.97), future.labels, strict=True)
        if not found.review
    ]
    assert np.mean(kept) >= 0.965
    assert len(kept) > 2000
    assert "out of reach" in model.automation(0.9999).summary()


def test_removing_the_named_words_matters_far_more_than_random_ones(model):
    chance, drops = random.Random(0), []
    for text in topics(60, seed=1).texts:
        text = " ".join([text, *chance.sample(FILLER, 20)])
        found = model.classify(text, explain=True)
        named = [word for word, _ in found.explanation.supporting[:3]]
        without = [
            " ".join(word for word in text.split() if word not in gone)
            for gone in (named, chance.sample(text.split(), 3))
        ]
        drops.append(found.confidence - model.predict_proba(without)[:, model.labels.index(found.label)])
    named, random_words = np.mean(drops, axis=0)
    assert named > 4 * random_words


def test_the_cue_is_found_in_a_long_text(model):
    text = " ".join([*FILLER[:150], *[CUES["login"][0]] * 5, *FILLER[150:]])
    assert model.classify(text, explain=True).explanation.supporting[0][0] == CUES["login"][0]


def test_mail_is_cleaned_in_prediction_too():
    model = tellwhich.train(topics(300), fast=True, clean="email")
    text = " ".join(CUES["login"][:2])
    assert model.predict(f"{text}\n> {' '.join(CUES['billing'])}") == "login"


def test_results_show_themselves_as_text_in_a_notebook():
    data = topics(60, classes=2)
    model = tellwhich.train(tellwhich.Dataset(data.texts, [f"<b>{label}" for label in data.labels]), fast=True)
    assert "&lt;b&gt;billing" in model._repr_html_()
    assert "<b>" not in model._repr_html_()
