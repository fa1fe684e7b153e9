"""Class names, unlabelled rows and distilling. The tiny encoder knows only which words two texts share."""

import json
import os
import random
import subprocess
import sys

import numpy as np
import pytest
from model.test_privacy import CARD, OTHER_CARD, SECRET, assert_unreadable, parts_of, planted
from samples import CUES, NAMES, ROOT, accuracy, sentence, tagged, topics, write_csv

import tellwhich
from tellwhich import Dataset, InputError
from tellwhich.base.deadline import Deadline
from tellwhich.families.encoder.family import FrozenEncoder
from tellwhich.teaching import self_training

DESCRIBED = {name: " ".join(cues) for name, cues in CUES.items()}


def with_labels_for(data, rows):
    return Dataset(data.texts, [label if row < rows else None for row, label in enumerate(data.labels)])


@pytest.fixture(scope="module")
def from_names(checkpoint):
    return tellwhich.train(with_labels_for(topics(600, clarity=1), 0), classes=DESCRIBED, encoder=checkpoint)


def test_descriptions_alone_give_a_model_far_above_chance(from_names):
    assert from_names.labels == NAMES
    assert accuracy(from_names, topics(300, seed=1, clarity=1)) > 0.7


def test_a_model_without_labels_claims_nothing(from_names, tmp_path):
    from_names.save(tmp_path / "m")
    model, test = tellwhich.load(tmp_path / "m"), topics(300, seed=1, clarity=1)
    assert model.estimate is None
    assert model.to_dict()["estimate"] is None
    assert "no score yet" in str(model)
    assert all(answer.review for answer in model.classify(test.texts, precision=0.6))
    assert model.predict_proba(test.texts).max(axis=1).mean() < accuracy(model, test)


def test_a_model_without_a_score_can_be_evaluated_and_reported(from_names, tmp_path):
    test = topics(300, seed=1, clarity=1)
    assert tellwhich.evaluate(from_names, test).estimate.value == pytest.approx(accuracy(from_names, test))
    tellwhich.write_report(from_names, tmp_path / "page.html")
    assert "No score yet" in (tmp_path / "page.html").read_text()


def test_a_catch_all_takes_the_texts_that_match_nothing(checkpoint):
    classes = {"billing": DESCRIBED["billing"], "delivery": DESCRIBED["delivery"], "other": ""}
    model = tellwhich.train(with_labels_for(topics(600, clarity=1), 0), classes=classes, encoder=checkpoint)
    test = topics(300, seed=1, clarity=1)
    renamed = Dataset(test.texts, [label.replace("login", "other") for label in test.labels])
    assert accuracy(model, renamed.take(slice(2, None, 3))) > 0.5
    assert accuracy(model, renamed) > 0.6


def test_names_give_several_labels_to_a_text(checkpoint):
    texts = tagged(600).texts
    model = tellwhich.train(Dataset(texts, [None] * 600), classes=DESCRIBED, multi_label=True, encoder=checkpoint)
    test = tagged(300, seed=1)
    found = model.predict(test.texts)
    assert {len(tags) for tags in found} >= {0, 1, 2}
    assert tellwhich.score(test.labels, found).estimate.value > 0.62  # Giving every label scores 0.57.


def test_the_real_encoders_learn_from_names_and_gain_from_unlabelled_rows():
    script = f"""
import json, tellwhich
data = tellwhich.read({str(ROOT / "examples/tickets.csv")!r})
few = data.take([row for label in data.classes for row in [n for n, own in enumerate(data.labels) if own == label][:2]])
models = [tellwhich.train(few), tellwhich.train(few, unlabelled=data.texts)]
if not any("downloaded" in note for note in models[0].record.notes):
    models.append(tellwhich.train(tellwhich.Dataset(data.texts, [None] * len(data)), classes=data.classes))
    print(json.dumps([tellwhich.score(data.labels, model.predict(data.texts)).estimate.value for model in models]))
"""
    online = {**os.environ, "HF_HUB_OFFLINE": "0", "HF_HUB_CACHE": os.environ["TESTS_REAL_HUB_CACHE"]}
    online = {name: value for name, value in online.items() if value}
    printed = subprocess.run([sys.executable, "-c", script], env=online, check=True, stdout=subprocess.PIPE).stdout
    if not printed:
        assert not os.environ.get("CI")
        pytest.skip("the encoders cannot be downloaded")
    alone, with_pool, from_names = json.loads(printed)
    assert with_pool > alone + 0.03
    assert from_names > 0.7  # Chance is 0.2.


@pytest.mark.parametrize("origin", ["random", "picked"])
def test_unlabelled_rows_are_left_alone_where_they_mislead(checkpoint, origin):
    """The label is in a word's spelling, which the encoder cannot see, while the texts cluster by their topics."""
    labels = ["x", "y"] * 400
    texts = [
        f"{text} {label * 5}{row % 7}" for row, (text, label) in enumerate(zip(topics(800).texts, labels, strict=True))
    ]
    data = Dataset(texts[:40], labels[:40], origins=[origin] * 40)
    model = tellwhich.train(data, unlabelled=texts[40:600], encoder=checkpoint)
    assert "Did not learn from the unlabelled rows, since that did worse." in model.record.notes
    assert accuracy(model, Dataset(texts[600:], labels[600:])) > 0.95


def test_a_multi_label_model_from_names_reads_tags_when_it_is_evaluated(checkpoint, here):
    texts = write_csv("texts.csv", [(text,) for text in tagged(200).texts], ("text",))
    model = tellwhich.train(texts, classes=DESCRIBED, multi_label=True, encoder=checkpoint)
    test = tagged(100, seed=1)
    expected = tellwhich.score(test.labels, model.predict(test.texts)).estimate.value
    for separator in ",;":
        write_csv("test.csv", zip(test.texts, map(separator.join, test.labels), strict=True))
        assert tellwhich.evaluate(model, "test.csv").estimate.value == pytest.approx(expected)


def test_names_that_are_only_codes_change_nothing(checkpoint):
    data, probabilities = topics(300), []
    for codes in (["0", "1", "2"], ["A7", "B8", "C9"]):
        coded = Dataset(data.texts, [codes[NAMES.index(label)] for label in data.labels])
        model = tellwhich.train(with_labels_for(coded, 30), classes=codes, encoder=checkpoint)
        probabilities.append(model.predict_proba(data.texts[:20]))
    assert probabilities[0] == pytest.approx(probabilities[1])


def test_a_named_class_without_rows_is_still_given(checkpoint):
    data = topics(600, clarity=1)
    labels = [label if row < 150 and label != "login" else None for row, label in enumerate(data.labels)]
    model = tellwhich.train(Dataset(data.texts, labels), classes=DESCRIBED, encoder=checkpoint)
    test = topics(300, seed=1, clarity=1)
    assert accuracy(model, test.take(slice(2, None, 3))) > 0.5
    assert accuracy(model, test) > 0.75
    assert any("No row has the label 'login'" in note for note in model.record.notes)


def test_one_example_does_not_outweigh_the_names(from_names, checkpoint):
    classes = DESCRIBED | {"billing": [DESCRIBED["billing"], sentence(random.Random(5), "billing", clarity=1)]}
    model = tellwhich.train(with_labels_for(topics(600, clarity=1), 0), classes=classes, encoder=checkpoint)
    test = topics(300, seed=1, clarity=1)
    assert model.estimate is None
    assert accuracy(model, test) > accuracy(from_names, test) - 0.05


def test_a_large_pool_is_sampled_and_the_summary_says_so(checkpoint, monkeypatch):
    monkeypatch.setattr(self_training, "POOL_ROWS", 300)
    model = tellwhich.train(with_labels_for(topics(509), 9), encoder=checkpoint)
    assert "Learned from a random 300 of the 500 different unlabelled texts." in model.record.notes


@pytest.mark.parametrize("options", [{}, {"distil": True}])
def test_labels_that_are_noise_score_as_chance_though_the_pool_has_their_near_copies(checkpoint, options):
    chance = random.Random(0)
    texts = [sentence(chance, "billing", "login") for _ in range(200)]
    data = Dataset(texts, chance.choices(["0", "1"], k=200))
    near_copies = [f"{text} {word}" for text in texts for word in ("bababa", "babade")]
    model = tellwhich.train(data, unlabelled=near_copies, encoder=checkpoint, **options)
    assert model.estimate.low < 0.5
    assert model.estimate.value < 0.6


def test_a_fold_s_guesses_owe_nothing_to_its_held_out_labels(checkpoint):
    data, guesses = with_labels_for(topics(200), 30), []
    encoder = FrozenEncoder(encoder=checkpoint, head="logistic")
    train, held_out = np.arange(24), np.arange(24, 30)
    for labels in (data.labels, data.labels[:24] + ["login"] * 6):
        changed = data.with_labels(labels, data.classes)
        found = self_training.self_training(changed, [encoder], Deadline(), 0, cache=False)
        guesses.append(found.course.guesses(train, held_out))
    assert guesses[0] == pytest.approx(guesses[1], abs=1e-4)  # Rows are summed in another order.


def test_a_student_is_small_shows_both_scores_and_beats_its_labels_alone(checkpoint, tmp_path):
    data, test = with_labels_for(topics(1200, clarity=1), 12), topics(300, seed=1, clarity=1)
    student = tellwhich.train(data, distil=True, classes=DESCRIBED, encoder=checkpoint)
    assert not student.blend.costly
    assert 1 - accuracy(student, test) < (1 - accuracy(tellwhich.train(data, fast=True), test)) / 2
    assert student.estimate.low < accuracy(student, test)
    assert str(student.record.teacher) in " ".join(str(student).split())
    again = tellwhich.train(data, plan=student, classes=DESCRIBED)
    assert again.predict_proba(test.texts) == pytest.approx(student.predict_proba(test.texts))


@pytest.mark.parametrize("options", [{}, {"distil": True}])
def test_an_unlabelled_text_s_order_and_numbers_leave_no_trace(checkpoint, tmp_path, options):
    def parts(words, card):
        data = planted(words, card)
        hidden = Dataset(data.texts, [label if 0 < row < 40 else None for row, label in enumerate(data.labels)])
        return parts_of(tellwhich.train(hidden, encoder=checkpoint, **options), tmp_path / "m")

    first, second = parts(SECRET, CARD), parts(SECRET[::-1], OTHER_CARD)
    assert_unreadable(first)
    assert all(np.array_equal(one, other) for one, other in zip(first, second, strict=True))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"classes": "billing,delivery"}, "takes a pretrained encoder.*--encoder"),
        ({"classes": "A7,B8"}, "does not say what belongs there"),
        ({"classes": "billing"}, "only class is 'billing'"),
        ({}, "name the classes with --classes"),
    ],
)
def test_what_cannot_be_learned_is_explained(options, words):
    texts = [f"This is the text with the number {number}, and it is in English" for number in range(30)]
    with pytest.raises(InputError, match=words):
        tellwhich.train(Dataset(texts, [None] * 30), **options)


def test_distilling_needs_unlabelled_texts():
    with pytest.raises(InputError, match="--unlabelled"):
        tellwhich.train(topics(60), distil=True)
