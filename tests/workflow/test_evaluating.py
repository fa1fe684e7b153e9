import random

import numpy as np
import pytest
from samples import FILLER, WORDS, topics, write_csv

import tellwhich
from tellwhich import Dataset, InputError
from tellwhich.data import reading
from tellwhich.workflow.scoring import score_file


def joined(*parts):
    return Dataset([text for part in parts for text in part.texts], [own for part in parts for own in part.labels])


def share_right(model, data):
    return np.mean(np.array(model.predict(data.texts)) == data.labels)


def test_rows_seen_in_training_are_left_out_and_new_labels_are_named(model):
    old, new = topics(1500).take(range(30)), topics(100, seed=1)
    new = Dataset(new.texts, new.labels[:90] + ["spam"] * 10)
    result = tellwhich.evaluate(model, joined(Dataset([text.upper() for text in old.texts], old.labels), new))
    found = result.to_dict()
    assert (found["seen_rows"], found["rows"], found["unseen_labels"]) == (30, 100, ("spam",))
    assert found["accuracy"] == found["estimate"]["value"] == share_right(model, new)
    assert found["with_seen"] == pytest.approx(share_right(model, joined(old, new)))
    assert "'spam'" in result.summary()


@pytest.mark.parametrize(
    ("edit", "least"),
    [
        (lambda text, row: f"{text} ref {90_000 + row}", 1),
        (lambda text, row: " ".join(reversed(text.split())), 1),
        (lambda text, row: f"Fwd: {text}", 0.9),
    ],
)
def test_near_copies_of_training_rows_are_not_new(edit, least):
    chance, words = random.Random(0), [first + second for first in FILLER[:50] for second in FILLER[:50]]
    texts = [" ".join(chance.sample(words, 12)) for _ in range(900)]
    model = tellwhich.train(Dataset(texts[:600], chance.choices("ab", k=600)), fast=True)
    edited = [edit(text, row) for row, text in enumerate(texts[:600])]
    assert tellwhich.evaluate(model, Dataset(edited, ["a", "b"] * 300)).seen_rows >= least * 600
    assert tellwhich.evaluate(model, Dataset(texts[600:], ["a", "b"] * 150)).seen_rows == 0


def test_the_training_file_gets_no_score(model, tmp_path):
    result = tellwhich.evaluate(model, topics(1500))
    assert (result.to_dict()["estimate"], result.to_dict()["intervals"]) == (None, {})
    assert result.to_dict()["accuracy"] is None
    assert "No score" in result.summary()
    assert "%" not in result.summary()
    tellwhich.write_report(result, tmp_path / "page.html")
    assert "Right about" not in (tmp_path / "page.html").read_text()


def test_rows_that_follow_a_form_do_not_earn_the_training_file_a_score():
    def with_codes(seed):
        codes = [f"Your verification code is {100_000 * seed + 7 * row}" for row in range(1000, 1100)]
        return joined(topics(600, seed), Dataset(codes, ["login"] * 100))

    model = tellwhich.train(with_codes(1), fast=True)
    assert "100 of the scored rows follow a form" in model.summary()
    assert tellwhich.evaluate(model, with_codes(1)).estimate is None
    assert tellwhich.evaluate(model, with_codes(2)).to_dict()["rows"] == 700


def test_a_new_question_about_a_known_passage_is_new():
    chance, words = random.Random(0), [first + second for first in FILLER[:50] for second in FILLER[:50]]
    passages = [" ".join(chance.sample(words, 60)) for _ in range(60)] * 10
    old, new = (Dataset(own.texts, own.labels, pairs=passages) for own in (topics(600), topics(600, seed=1)))
    model = tellwhich.train(old, fast=True)
    assert tellwhich.evaluate(model, old).seen_rows == 600
    assert tellwhich.evaluate(model, new).seen_rows <= 1  # Two 32-bit hashes may be equal by chance.
    assert len(model.run.job.without_repeats(np.arange(600))) == 600


def test_an_extra_column_is_learned_though_every_text_follows_one_form():
    kinds = ["fee", "refund", "wage"] * 100
    data = Dataset([f"Card payment ref {10**7 + 13 * row}" for row in range(300)], kinds, features={"kind": kinds})
    assert tellwhich.train(data, fast=True).estimate.value == 1


def test_one_group_gives_no_interval_for_a_difference(model):
    data, weak = topics(200, seed=1), tellwhich.train(topics(15), fast=True)
    found = tellwhich.evaluate(model, Dataset(data.texts, data.labels, groups=["a"] * 200), against=weak).against
    assert (found.difference.low, found.difference.high) == (-1, 1)


def test_a_holdout_of_nothing_but_copies_is_refused():
    data = topics(6)
    for seed in range(8):
        tiny = Dataset([*data.texts, data.texts[seed % 6]], [*data.labels, data.labels[seed % 6]], groups=[1] * 6 + [2])
        try:
            assert 0 <= tellwhich.validate(tiny, "holdout", seed=seed).estimate.value <= 1
        except InputError as error:
            assert "unrelated" in str(error)


def test_undated_rows_are_counted():
    data = topics(300)
    model = tellwhich.train(Dataset(data.texts, data.labels, times=[*map(str, range(100)), *[""] * 200]), fast=True)
    assert "200 undated rows" in model.summary()


def test_rows_outside_the_sample_of_a_large_file_are_known_too(tmp_path, monkeypatch):
    for name, value in (("MEMORY_ROWS", 500), ("SAMPLE_ROWS", 400), ("BATCH_ROWS", 200)):
        monkeypatch.setattr(reading, name, value)
    model = tellwhich.train(write_csv(tmp_path / "t.csv", topics(1500)), fast=True)
    assert tellwhich.evaluate(model, topics(1500)).seen_rows == 1500
    assert model.to_dict()["class_counts"] == {"billing": 500, "delivery": 500, "login": 500}


def test_against_says_whether_a_difference_is_real(model):
    future, weak = topics(1000, seed=1), tellwhich.train(topics(15), fast=True)
    assert "real: this model is better" in tellwhich.evaluate(model, future, against=weak).summary()
    assert "real: this model is worse" in tellwhich.evaluate(weak, future, against=model).summary()
    assert "could be chance" in tellwhich.evaluate(model, future, against=model).summary()


def test_against_uses_only_rows_that_neither_model_saw():
    first, added, fresh = topics(300, clarity=0.5), topics(200, seed=1, clarity=0.5), topics(100, seed=2, clarity=0.5)
    old, new = tellwhich.train(first, fast=True), tellwhich.train(joined(first, added), fast=True)
    for one, other in ((old, new), (new, old)):
        found = tellwhich.evaluate(one, joined(added, fresh), against=other).to_dict()["against"]
        assert (found["rows"], found["value"]) == (
            100,
            pytest.approx(share_right(one, fresh) - share_right(other, fresh)),
        )
        found = tellwhich.evaluate(one, added, against=other).to_dict()["against"]
        assert found["p_value"] is None
        assert "No verdict" in found["verdict"]


def test_against_says_when_the_other_model_cannot_give_a_label(model):
    narrower = tellwhich.train(topics(300, classes=2), fast=True)
    assert "cannot give 'login'" in tellwhich.evaluate(model, topics(300, seed=1), against=narrower).summary()


def test_the_other_model_reads_its_own_columns(tmp_path):
    def file(name, seed):
        data = topics(300, seed, clarity=1)
        rows = zip(topics(300, seed + 9, clarity=0).texts, data.texts, data.labels, strict=True)
        return write_csv(tmp_path / name, list(rows), ("note", "body", "label"))

    useless, good = (tellwhich.train(file("a.csv", 0), fast=True, text=name) for name in ("note", "body"))
    assert "this model is worse" in tellwhich.evaluate(useless, file("b.csv", 1), against=good).summary()


def width(result):
    low, high = result.to_dict()["intervals"]["accuracy"]
    return high - low


def test_copies_in_a_test_file_do_not_narrow_its_interval(model, tmp_path):
    data = topics(200, seed=1, clarity=0.6)
    assert width(tellwhich.evaluate(model, joined(*[data] * 4))) == pytest.approx(
        width(tellwhich.evaluate(model, data)), rel=0.02
    )
    rows = list(zip(data.texts, data.labels, model.predict(data.texts), strict=True))
    once, often = (write_csv(tmp_path / f"{n}.csv", rows * n, ("text", "label", "guess")) for n in (1, 4))
    once, often = (score_file(reading.Request.of(path), "guess") for path in (once, often))
    assert width(often) == pytest.approx(width(once), rel=0.02)


def test_an_empty_text_with_no_prediction_is_no_miss(tmp_path):
    rows = [(text, "a standard answer to all", "a", "a") for text in topics(30).texts]
    rows += [("", "a standard answer to all", "b", "")] * 60 + [("it failed here", "", "b", "")] * 10
    path = write_csv(tmp_path / "t.csv", rows, ("narrative", "response", "label", "guess"))
    result = score_file(reading.Request.of(path, label="label", text="narrative"), "guess")
    assert result.to_dict()["accuracy"] == 30 / 40
    assert "Set aside 60 rows" in result.summary()
    assert "Counted 10 rows with no prediction as wrong" in result.summary()


def test_evaluate_allows_for_the_groups_that_training_used(tmp_path):
    def file(name, seed):
        parts = [topics(150, seed + group, clarity=(0.3, 1)[group % 2]) for group in range(4)]
        rows = [
            (*row, WORDS[group])
            for group, part in enumerate(parts)
            for row in zip(part.texts, part.labels, strict=True)
        ]
        return write_csv(tmp_path / name, rows, ("text", "label", "customer"))

    plain, grouped = (tellwhich.train(file("a.csv", 0), fast=True, group=name) for name in (None, "customer"))
    test = file("b.csv", 10)
    assert width(tellwhich.evaluate(plain, test)) < 0.1
    assert width(tellwhich.evaluate(plain, test, group="customer")) > 0.5
    assert width(tellwhich.evaluate(grouped, test)) > 0.5


@pytest.mark.parametrize("keywords", [{"group": "customer"}, {"text": "body"}, {"encoding": "cp1252"}, {"time": "day"}])
def test_reading_keywords_are_refused_with_a_dataset(model, keywords):
    for step in (
        tellwhich.train,
        tellwhich.validate,
        tellwhich.explore,
        lambda data, **more: tellwhich.evaluate(model, data, **more),
    ):
        with pytest.raises(InputError, match=next(iter(keywords))):
            step(topics(60), **keywords)


def test_a_dataset_is_cleaned_when_asked():
    data = topics(60)
    quoted = Dataset([f"{text}\n> {' '.join(WORDS[:40])}" for text in data.texts], data.labels)
    assert tellwhich.explore(quoted, clean="email").median_words == tellwhich.explore(data).median_words


@pytest.mark.parametrize(
    ("method", "option"), [("holdout", {"folds": 3}), ("kfold", {"rounds": 3}), ("kfold", {"validation_part": True})]
)
def test_an_option_of_another_method_is_refused(method, option):
    with pytest.raises(InputError, match="no effect"):
        tellwhich.validate(topics(60), method, **option)
