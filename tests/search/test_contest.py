import random
import warnings
from dataclasses import replace

import numpy as np
import pytest
from samples import CUES, NAMES, SHARED, WORDS, accuracy, needs_shared, sentence, topics, write_csv

import tellwhich
from tellwhich import Dataset, InputError
from tellwhich.data import reading
from tellwhich.data.origins import Origin
from tellwhich.features.encoder.frozen import Encoder
from tellwhich.search import contest, tuning
from tellwhich.workflow.suspecting import _cross_validate

pytestmark = pytest.mark.filterwarnings("error")


def test_the_estimate_covers_the_truth():
    future, covered = topics(4000, seed=999, clarity=0.6), []
    for seed in range(40):
        model = tellwhich.train(topics(600, seed, clarity=0.6), family=["svm", "naive-bayes"])
        covered.append(model.estimate.low <= accuracy(model, future) <= model.estimate.high)
    assert np.mean(covered) >= 0.9


@pytest.mark.parametrize("family", ["svm", "naive-bayes", "perceptron"])
def test_probabilities_are_near_the_true_ones(family):
    # A cue is of its own class with probability 0.6 + 0.4 / 3, and of the other with 0.4 / 3: odds of 5.5 to 1.
    model = tellwhich.train(topics(20_000, classes=2, clarity=0.6), family=family, settings={"words": 1})
    future = topics(3000, seed=1, classes=2, clarity=0.6)
    cues = dict.fromkeys(CUES["delivery"], 1) | dict.fromkeys(CUES["billing"], -1)
    lead = np.array([sum(cues.get(word, 0) for word in text.split()) for text in future.texts])
    assert np.abs(model.predict_proba(future.texts)[:, 1] - 1 / (1 + 5.5**-lead)).mean() < 0.05


@needs_shared
@pytest.mark.parametrize("name", ["subj", "ag_news"])
def test_the_estimate_and_calibration_hold_on_public_data(name):
    model = tellwhich.train(SHARED / f"data/sets/{name}/train.parquet", family=["svm", "nbsvm"])
    found = tellwhich.evaluate(model, SHARED / f"data/sets/{name}/test.parquet").to_dict()
    assert found["accuracy"] == pytest.approx(model.estimate.value, abs=0.015)
    assert found["calibration_error"] <= 0.03


def test_selecting_in_threads_leaves_the_caller_s_warnings_alone(monkeypatch):
    monkeypatch.setenv("TELLWHICH_THREADS", "4")
    data = Dataset([f"{text} own{row}" for row, text in enumerate(topics(600).texts)], topics(600).labels)
    tellwhich.train(data, family="svm", settings={"top_k": 50})
    before = list(warnings.filters)
    for seed in range(5):
        tellwhich.train(data, family="svm", settings={"top_k": 50}, seed=seed)
    assert warnings.filters == before


def test_selection_inside_the_folds_leaves_shuffled_labels_at_chance():
    texts, found = topics(600).texts, []
    for seed in range(10):
        data = Dataset(texts, np.random.default_rng(seed).permutation(["a", "b"] * 300))
        found.append(tellwhich.train(data, family=["svm", "nbsvm"], settings={"top_k": 200}).estimate.value)
    assert np.mean(found) == pytest.approx(0.5, abs=3 * np.sqrt(0.25 / 6000))  # Three standard errors of 6,000 tosses.


def test_tripling_every_row_does_not_raise_the_estimate():
    data = topics(900, clarity=0.6)
    tripled = Dataset(
        data.texts + [text.title() for text in data.texts] + [f"{text}..." for text in data.texts], data.labels * 3
    )
    once, thrice = tellwhich.train(data).estimate, tellwhich.train(tripled).estimate
    assert thrice.value < once.value + 0.02
    assert thrice.high - thrice.low > 0.85 * (once.high - once.low)


def test_a_group_stays_in_one_fold():
    customers = [row // 10 for row in range(600)]
    texts = [f"{text} {WORDS[own]}x {WORDS[own]}y" for text, own in zip(topics(600).texts, customers, strict=True)]
    labels = [own % 2 for own in customers]
    assert tellwhich.train(Dataset(texts, labels), fast=True).estimate.value > 0.9
    assert tellwhich.train(Dataset(texts, labels, groups=customers), fast=True).estimate.value < 0.65


@pytest.mark.parametrize("options", [{}, {"fast": True}])
def test_a_rare_class_is_still_predicted(options):
    skewed = {"classes": 2, "clarity": 0.35, "weights": [97, 3]}
    model = tellwhich.train(topics(4000, **skewed), **options)
    assert model.estimate.metric == "macro-f1"
    assert model.predict(topics(2000, seed=1, **skewed).texts).count("delivery") >= 10


def test_the_metric_steers_the_decisions():
    skewed = {"classes": 2, "clarity": 0.5, "weights": [9, 1]}
    future = topics(3000, seed=1, **skewed)
    plain, even = (
        tellwhich.evaluate(tellwhich.train(topics(3000, **skewed), metric=name), future).to_dict()
        for name in ("accuracy", "balanced-accuracy")
    )
    assert plain["accuracy"] > even["accuracy"] + 0.03
    assert even["balanced_accuracy"] > plain["balanced_accuracy"] + 0.03
    assert tellwhich.train(future, fast=True, metric="log loss").estimate.value < 0.325  # The entropy of 9 to 1.


def test_a_member_that_adds_nothing_is_dropped():
    model = tellwhich.train(
        topics(1500, clarity=0.7),
        family=["naive-bayes", "embedding-bag"],
        settings={"epochs": 1, "learning_rate": 1e-6},
    )
    assert [candidate.outcome for candidate in model.record.candidates] == ["chosen", "added nothing"]
    assert model.blend.members[1] is None


def with_shouted_decoys(data, seed):
    """Add another class's cues, in capitals, to a fifth of the texts. N-grams lose the case; the encoder keeps it."""
    chance, texts = random.Random(seed), []
    for text, label in zip(data.texts, data.labels, strict=True):
        decoys = chance.choices(CUES[chance.choice([name for name in NAMES if name != label])], k=3)
        texts.append(f"{text} {' '.join(decoys).upper()}" if chance.random() < 0.2 else text)
    return Dataset(texts, data.labels)


def test_the_cascade_spares_the_encoder_and_loses_at_most_a_fifth_of_a_point(checkpoint, monkeypatch):
    data, future = (with_shouted_decoys(topics(20_000, seed, clarity=0.95), seed) for seed in (0, 1))
    model = tellwhich.train(data, family=["svm", "encoder"], encoder=checkpoint, settings={"head": "logistic"})
    asked, run = [], Encoder.run
    monkeypatch.setattr(Encoder, "run", lambda self, tokens: (asked.extend(tokens), run(self, tokens))[1])
    cascaded = accuracy(model, future)
    assert 0 < len(asked) < 0.5 * len(future)
    cheap, whole = (accuracy(replace(model, blend=model.blend.stage(stage)), future) for stage in (0, -1))
    assert whole > cheap + 0.01  # So there was something to lose.
    assert cascaded >= whole - 0.002


def test_an_encoder_on_some_of_the_rows_says_so_and_replays(checkpoint):
    data = topics(2000)
    model = tellwhich.train(data, family="encoder", encoder=checkpoint, settings={"rows": 700, "max_tokens": 10})
    assert model.record.scored_rows == 700
    assert "700 of the 2,000" in model.summary()
    assert "the start and the end" in model.summary()
    replayed = tellwhich.train(data, plan=model)
    assert replayed.record.scored_rows == 700
    assert np.array_equal(replayed.predict_proba(data.texts[:50]), model.predict_proba(data.texts[:50]))
    assert len(_cross_validate(model.run)[0]) == 2000


def test_an_easy_task_finishes_early():
    assert "Stopped early" in tellwhich.train(topics(3000, clarity=1)).summary()


def test_ctrl_c_keeps_the_best_so_far(monkeypatch):
    run = contest.run_candidate

    def interrupted(family, *rest):
        if family.name == "nbsvm":
            raise KeyboardInterrupt
        return run(family, *rest)

    monkeypatch.setattr(contest, "run_candidate", interrupted)
    model = tellwhich.train(topics(600))
    assert "Interrupted" in model.summary()
    assert accuracy(model, topics(300, seed=1)) > 0.85


def test_the_newest_fifth_shows_drift():
    chance, labels = random.Random(0), NAMES * 300
    texts = [
        sentence(chance, label if row < 720 else NAMES[(row + 1) % 3], clarity=1) for row, label in enumerate(labels)
    ]
    days = [str(np.datetime64("2020-01-01") + row) for row in range(900)]
    model = tellwhich.train(Dataset(texts[::-1], labels[::-1], times=days[::-1]))
    assert model.estimate.value > 0.7
    assert model.record.newest.value < 0.05


@pytest.mark.parametrize("options", [{}, {"fast": True}])
def test_extreme_shapes_train(options):
    assert tellwhich.train(Dataset(["good", "bad"], ["yes", "no"]), **options).predict(["bad", "good"]) == ["no", "yes"]
    data = topics(90)
    lonely = tellwhich.train(Dataset([*data.texts, "unique words entirely"], [*data.labels, "odd"]), **options)
    assert lonely.predict("unique words entirely") == "odd"
    many = Dataset(
        [f"class{row % 1000} {text}" for row, text in enumerate(topics(3000).texts)],
        [row % 1000 for row in range(3000)],
    )
    assert tellwhich.train(many, **options).predict("class7") == "7"
    huge = " ".join(random.Random(0).choices(WORDS, k=750_000))
    assert (
        tellwhich.train(Dataset([*data.texts, huge], [*data.labels, "login"]), **options)
        .classify(huge, explain=True)
        .label
        in NAMES
    )


@pytest.mark.parametrize(
    ("texts", "labels", "words"),
    [
        ([], [], "no rows"),
        (["a", "b"], ["x", "X"], "same label, 'x'"),
        (["a", "A!"], ["x", "y"], "copies of one"),
        (["a"], ["x", "y"], "1 texts but 2"),
    ],
)
def test_data_that_cannot_teach_is_refused(texts, labels, words):
    with pytest.raises(InputError, match=words):
        tellwhich.train(Dataset(texts, labels))


def test_tuning_prunes_sweeps_top_k_and_never_sees_the_scored_rows(monkeypatch):
    from tellwhich.families.ngram import NgramLearner

    monkeypatch.setattr(tuning, "MOST_TRIALS", 16)
    fits, fit = [], NgramLearner.fit
    monkeypatch.setattr(
        NgramLearner, "fit", lambda self, *rows: (fits.append(np.concatenate(rows)), fit(self, *rows))[1]
    )
    model = tellwhich.train(topics(800, clarity=0.6), family="svm", tune=True, budget=1e4, settings={"min_count": 1})
    trials = model.record.trials
    assert [trial["top_k"] for trial in trials[:5]] == [0, 500, 2000, 20_000, 100_000]
    assert any(trial["score"] is None for trial in trials)
    assert not any("min_count" in trial["settings"] for trial in trials)
    best = max(trials, key=lambda trial: trial["score"] or 0)
    assert best["settings"].items() <= model.record.plan.steps[0].settings.items()
    assert not any(np.isin(rows, model.run.blended.rows).any() for rows in fits[:-2])


@pytest.mark.parametrize("family", ["svm", "nbsvm", "naive-bayes", "perceptron", "logistic"])
def test_a_sorted_file_too_large_for_memory_is_streamed(family, tmp_path, monkeypatch):
    data, future = topics(6000, clarity=0.6), topics(2000, seed=1, clarity=0.6)
    rows = sorted(zip(data.texts, data.labels, strict=True), key=lambda row: row[1]) + [("a late class", "zzz")]
    whole = tellwhich.train(write_csv(tmp_path / "t.csv", rows), family=family)
    for name, value in (("MEMORY_ROWS", 1000), ("SAMPLE_ROWS", 600), ("BATCH_ROWS", 500)):
        monkeypatch.setattr(reading, name, value)
    streamed = tellwhich.train(tmp_path / "t.csv", family=family)
    assert (streamed.record.rows, len(streamed.run.data), streamed.labels) == (6001, 600, [*NAMES, "zzz"])
    assert accuracy(streamed, future) > accuracy(whole, future) - 0.025
    assert "too large for memory" in streamed.summary()


def test_only_fairly_drawn_rows_score(monkeypatch):
    data, guessed = topics(900, clarity=1), np.arange(900) >= 600
    origins = np.where(guessed, np.arange(900) % 2 + Origin.PICKED, Origin.RANDOM)
    targets = replace(data.targets(), origins=origins)
    monkeypatch.setattr(Dataset, "targets", lambda self: targets)
    model = tellwhich.train(data, family="svm")
    assert (model.record.rows, model.run.blended.rows.tolist()) == (900, list(range(600)))
