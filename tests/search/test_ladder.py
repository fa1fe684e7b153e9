"""The contest climbs while it pays, and asks each rung only where those below are unsure."""

import json
import random
import re
import time
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import CUES, FILLER, NAMES, accuracy, tagged, tiny_checkpoint, topics

import tellwhich
from tellwhich.families.encoder import planning
from tellwhich.features.encoder import defaults
from tellwhich.features.encoder.frozen import Encoder
from tellwhich.predictors.recipe import Rule
from tellwhich.search import lineup
from tellwhich.search.contest import TrainedCandidate
from tellwhich.search.focusing import Doubts
from tellwhich.search.lineup import Rung
from tellwhich.search.pricing import PRICES, worthwhile_cut


def with_decoys(data, seed):
    """Add another class's cues to some texts. Only their case gives them away, and n-grams lose that."""
    chance, texts = random.Random(seed), []
    for text, label in zip(data.texts, data.labels, strict=True):
        decoys = chance.choices(CUES[chance.choice([name for name in NAMES if name != label])], k=3)
        spelled = chance.choice([str.upper, str.title])(" ".join(decoys))
        texts.append(f"{text} {spelled}" if chance.random() < 0.35 else text)
    return tellwhich.Dataset(texts, data.labels)


def tricky(rows, seed=0):
    return with_decoys(topics(rows, seed, clarity=0.97), seed)


@pytest.fixture(scope="module")
def checkpoints(tmp_path_factory):
    """Both see through decoys in capitals. Only the larger one sees through those with one capital."""
    first = tiny_checkpoint(tmp_path_factory.mktemp("first"), "bert")
    larger = tiny_checkpoint(tmp_path_factory.mktemp("larger"), "bert", layers=3)
    definition = json.loads((first / "tokenizer.json").read_text())
    vocabulary = definition["model"]["vocab"]
    vocabulary |= {cue.title(): vocabulary[cue] for cues in CUES.values() for cue in cues}
    (first / "tokenizer.json").write_text(json.dumps(definition))
    return str(first), str(larger)


@pytest.fixture
def ladder(checkpoints, monkeypatch):
    """Make those two the default encoders, and list the texts that the larger one is asked about."""
    first, larger = checkpoints
    monkeypatch.setattr(lineup, "default_encoder", lambda texts: first)
    monkeypatch.setitem(defaults.LARGER, first, larger)
    asked, run = [], Encoder.run

    def listing(self, tokens):
        if self.transformer.layers == 3:
            asked.extend(tokens)
        return run(self, tokens)

    monkeypatch.setattr(Encoder, "run", listing)
    return asked


def tokens_per_second(encoder):
    return 400 if encoder.transformer.layers == 3 else 1000


@pytest.fixture
def slow(ladder, embedding_clock):
    embedding_clock(tokens_per_second)


def train(data, **options):
    return tellwhich.train(data, cache=False, settings={"shuffles": 1, "device": "cpu"}, **options)


def rungs_in(model):
    return {model.record.plan.steps[member].rung for member in model.blend.recipe.members}


def test_a_larger_encoder_that_clearly_helps_answers_only_the_hard_texts(ladder, checkpoints, tmp_path):
    data, future = tricky(3000), tricky(4000, seed=1)
    model = train(data)
    ladder.clear()
    right = accuracy(model, future)
    assert 0 < len(ladder) < 0.5 * len(future)
    assert right > accuracy(train(data, encoder=checkpoints[0]), future) + 0.02
    assert model.estimate.low < right < model.estimate.high
    assert model.record.scored_rows > 0.98 * len(data)  # All but near-copies, though it embedded only some as written.
    assert "A larger --budget would change little" in model.summary()
    later = tellwhich.train(tricky(6000), plan=model, cache=False)
    assert later.record.scored_rows > 0.97 * 6000

    model.save(tmp_path / "m")
    for same in (tellwhich.load(tmp_path / "m"), tellwhich.train(data, plan=tmp_path / "m", cache=False)):
        assert np.array_equal(same.predict_proba(future.texts[:300]), model.predict_proba(future.texts[:300]))
    tellwhich.write_report(model, tmp_path / "m.html")
    assert "(larger0, logistic head)</" in (tmp_path / "m.html").read_text()


def test_the_score_without_the_larger_encoder_is_the_one_that_such_a_model_is_given(ladder):
    data = tricky(1500)
    model = train(data)
    plan = model.record.plan
    smaller_plan = replace(plan, steps=tuple(step for step in plan.steps if not step.rung))
    smaller = tellwhich.train(data, plan=replace(model, record=replace(model.record, plan=smaller_plan)), cache=False)
    stated = re.search(r"as --max-size would leave it, its accuracy would be about ([\d.]+)%", model.summary())[1]
    assert float(stated) == pytest.approx(100 * smaller.estimate.value, abs=0.05)


def test_a_larger_encoder_that_sees_no_more_is_left_out(ladder, checkpoints, monkeypatch):
    monkeypatch.setitem(defaults.LARGER, checkpoints[0], checkpoints[0])
    model = train(tricky(3000))
    assert rungs_in(model) == {Rung.NONE}
    assert "no clear gain" in model.summary()


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (tricky(400), "needs 500 scored rows"),
        (topics(700, clarity=0.95), "too few mistakes"),
        (topics(2000, clarity=0.6), "an encoder adds too little"),
    ],
    ids=["few rows", "few mistakes", "words say it all"],
)
def test_the_contest_stops_where_nothing_is_left_to_gain_and_says_why(data, reason, ladder):
    assert reason in train(data).summary()
    assert not ladder


def test_with_little_time_the_first_encoder_takes_the_hard_rows_and_the_estimate_stays_fair(slow, ladder):
    # Every row, shuffled and as written, would take 300 seconds.
    data, future, started = tricky(12_000), tricky(4000, seed=1), time.time()
    model = train(data, budget=100)
    assert 85 < time.time() - started <= 100
    assert rungs_in(model) == {Rung.NONE, Rung.FIRST_ENCODER}
    assert not ladder
    assert "s more of --budget would give the encoder the time" in model.summary()
    right = accuracy(model, future)
    assert right > accuracy(tellwhich.train(data, family=["svm", "nbsvm"]), future)
    assert model.estimate.low < right < model.estimate.high
    replayed = tellwhich.train(data, plan=model, cache=False)
    assert np.array_equal(replayed.predict_proba(future.texts[:300]), model.predict_proba(future.texts[:300]))


@pytest.mark.parametrize("error", [0.3, 1.6], ids=["hopeful", "gloomy"])
def test_a_wrong_probe_neither_wastes_the_budget_nor_overruns_it(error, slow, monkeypatch):
    monkeypatch.setattr(planning, "_probe", lambda encoder, _: error / tokens_per_second(encoder))
    started = time.time()
    train(tricky(12_000), budget=120)
    assert 100 < time.time() - started <= 120


def test_no_time_is_kept_for_a_larger_encoder_that_has_no_room(slow, checkpoints, monkeypatch):
    monkeypatch.setitem(defaults.PINNED, checkpoints[1], defaults.Pinned("", model_bytes=100_000_000))
    started = time.time()
    train(tricky(16_000), budget=200, max_size=50)  # The rows alone would take 200 s.
    assert time.time() - started > 180


def test_no_time_is_kept_for_a_larger_encoder_that_could_not_use_it(slow):
    started = time.time()
    train(tricky(16_000), budget=170)  # The 50 s beyond the first encoder's 120 would do for 1,500 texts of the 3,000.
    assert time.time() - started > 150


def test_a_contest_that_leaves_half_of_its_time_unused_does_not_ask_for_more(slow):
    started = time.time()
    summary = train(topics(16_000, clarity=0.6), budget=400).summary()
    assert time.time() - started < 200
    assert "an encoder adds too little" in summary


def test_a_larger_encoder_that_is_slower_than_forecast_asks_for_more_time(ladder, embedding_clock):
    embedding_clock(lambda encoder: 400 if encoder.transformer.layers == 3 else 4000)
    model = train(tricky(3000), budget=150)  # It is forecast to take 30 s, and would take over 120.
    assert "s more of --budget would give the larger encoder the time" in model.summary()


@pytest.mark.parametrize("budget", [2, 10], ids=["no time to load it", "no time to embed"])
def test_a_budget_too_short_for_any_encoder_says_how_much_would_do(budget, slow):
    data = tricky(3000)
    advice = re.search(
        r"About (\d+) s more of --budget would let an encoder take", train(data, budget=budget).summary()
    )
    assert any(own.predictor.cost for own in train(data, budget=budget + int(advice[1])).run.candidates)


def test_a_second_run_that_finds_its_first_rows_in_the_cache_still_ends_in_time(slow):
    data = tricky(12_000, seed=2)
    rows = []
    for _ in range(2):
        started = time.time()
        rows.append(tellwhich.train(data, budget=70).record.plan.steps[-1].settings["rows"])
        assert time.time() - started <= 70
    assert rows[1] > rows[0]


def test_another_order_of_a_texts_words_gives_the_same_weights_on_a_rung(ladder):
    data, planted = tricky(1500), FILLER[:12]
    others = [" ".join(word for word in text.split() if word not in planted) for text in data.texts[1:]]

    def weights(words):
        # With fewer rows than there are, the choice of them could tell too.
        settings = {"rows": 1300, "head": "logistic", "device": "cpu"}
        model = tellwhich.train(tellwhich.Dataset([" ".join(words), *others], data.labels), settings=settings)
        (head,) = [own for own in model.run.candidates if own.rung]
        return head.predictor.layers[0][1]

    assert np.array_equal(weights(planted), weights(planted[::-1]))


def test_multi_label_data_climbs_too(ladder):
    def noisy(rows, seed):
        chance, data = random.Random(seed), tagged(rows, seed)
        decoys = [
            chance.choice([str.upper, str.title])(" ".join(chance.choices(CUES["login"], k=3))) for _ in data.texts
        ]
        texts = [
            f"{text} {decoy}" if chance.random() < 0.4 else text for text, decoy in zip(data.texts, decoys, strict=True)
        ]
        return tellwhich.Dataset(texts, data.labels)

    model = train(noisy(2000, 0))
    assert Rung.LARGER_ENCODER in rungs_in(model)
    tested = tellwhich.evaluate(model, noisy(3000, 1)).estimate
    assert max(model.estimate.low, tested.low) < min(model.estimate.high, tested.high)


def test_a_rung_is_asked_for_as_long_as_it_mends_more_than_its_price():
    def logit(probability):
        return np.log(probability / (1 - probability))

    # Changing an answer to one that has probability p mends 2p - 1. Past the third row, that averages under the price.
    price = PRICES[Rung.LARGER_ENCODER]
    before = np.array([[-0.1], [-0.2], [-0.3], [-0.4], [-0.5]])
    after = logit(np.array([[0.9], [0.2], [0.75], [0.3], [0.5 + 0.9 * price]]))
    cut, mended = worthwhile_cut(Rule(np.zeros(1), False), before, after, Rung.LARGER_ENCODER)
    assert 0.3 < cut < 0.4
    assert mended == pytest.approx(0.8 + 0.5)


@given(st.lists(st.booleans(), min_size=1, max_size=40), st.integers(0, 40), st.randoms())
def test_the_rows_that_a_rung_covers_are_the_first_in_the_random_order(unsure, scored_count, chance):
    rows, is_unsure = np.array(chance.sample(range(len(unsure)), len(unsure))), np.array(unsure)
    scores = np.full((len(rows), 1), np.nan)
    scores[rows[is_unsure][:scored_count]] = 0
    candidate = TrainedCandidate(None, scores, None, {}, 0, {}, (), 1)
    covered = (candidate.scored | Doubts(rows, is_unsure).spared_by(candidate))[rows]
    missed = np.flatnonzero(is_unsure)[scored_count:]
    expected = missed[0] if len(missed) else len(rows)
    assert covered.tolist() == [True] * expected + [False] * (len(rows) - expected)
