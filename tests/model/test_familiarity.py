import random

import numpy as np
import pytest
from samples import CUES, NAMES, WORDS, topics

import tellwhich
from tellwhich import Dataset

STRANGE = ["qwfp zxcv arst", "我的包裹还没有到", "?", "...", "-", "n/a", ""]


def with_rows(data, texts, label):
    return Dataset([*data.texts, *texts], [*data.labels, *[label] * len(texts)])


@pytest.mark.parametrize(
    "odd",
    [[str(10_000 + 37 * n) for n in range(50)], [f"{word}x {word}y" for word in WORDS[:150]]],
    ids=["numbers", "words"],
)
def test_odd_training_rows_do_not_switch_the_check_off(odd):
    data = topics(1500)
    data = Dataset([f"{text}? n/a ... -" for text in data.texts], data.labels)
    model = tellwhich.train(with_rows(data, odd, "login"), fast=True)
    assert [(own.unfamiliar, own.review) for own in model.classify(STRANGE, precision=0.7)] == [(True, True)] * 7
    assert not any(own.unfamiliar for own in model.classify(topics(200, seed=1).texts))


def test_a_stock_answer_that_was_labelled_often_is_familiar():
    model = tellwhich.train(with_rows(topics(600), ["n/a", "N/A"] * 20, "none"), fast=True)
    assert [(own.label, own.unfamiliar) for own in model.classify(["n/a"])] == [("none", False)]
    assert model.classify("?").unfamiliar


def test_a_bare_number_is_familiar_only_where_training_had_several():
    for numbers in (0, 20):
        data = with_rows(topics(600), [str(10_000 + 37 * n) for n in range(numbers)], "login")
        assert tellwhich.train(data, fast=True).classify("8841 2290").unfamiliar == (not numbers)


@pytest.mark.parametrize("pattern", ["w{}", "part_{}"])
def test_names_with_digits_are_words(pattern):
    def respelled(data):
        texts = [" ".join(pattern.format(1000 + WORDS.index(word)) for word in text.split()) for text in data.texts]
        return Dataset(texts, data.labels)

    old, new = respelled(topics(900)), respelled(topics(300, seed=1))
    model = tellwhich.train(old, fast=True)
    assert not any(own.unfamiliar for own in model.classify(new.texts))
    assert [tellwhich.evaluate(model, data).seen_rows for data in (old, new)] == [900, 0]


def test_a_text_that_says_nothing_gets_about_the_classes_shares():
    data = topics(3000, classes=2, weights=[99, 1])
    share = data.labels.count("delivery") / len(data)
    assert tellwhich.train(data, fast=True).predict_proba("")[1] == pytest.approx(share, abs=0.02)


def test_unfamiliar_texts_that_the_model_gets_right_are_not_called_toss_ups():
    def with_new_words(rows, seed):
        """One text in ten has a single cue among words that no other text has."""
        chance, data = random.Random(seed), topics(rows, seed, clarity=1)
        texts = list(data.texts)
        for row in range(0, rows, 10):
            new = ["".join(chance.choices("qwxyvtsp", k=9)) for _ in range(7)]
            texts[row] = " ".join([chance.choice(CUES[NAMES[row % 3]]), *new])
        return Dataset(texts, data.labels)

    future = with_new_words(1000, 1).take(range(0, 1000, 10))
    found = tellwhich.train(with_new_words(3000, 0), fast=True).classify(future.texts)
    assert all(own.unfamiliar for own in found)
    right = np.mean([own.label == label for own, label in zip(found, future.labels, strict=True)])
    assert np.mean([own.confidence for own in found]) == pytest.approx(right, abs=0.15)
