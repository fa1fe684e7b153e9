"""Which texts are asked about, which of them score, and whether the figures can be trusted."""

import numpy as np
import pytest
from samples import CUES, FILLER, NAMES, tagged, topics, write_csv
from sklearn.kernel_ridge import KernelRidge

from tellwhich.data.origins import Origin
from tellwhich.labelling.learning import learner, ridge
from tellwhich.labelling.learning.grouping import groups_in
from tellwhich.labelling.learning.verdict import whether_labels_help
from tellwhich.labelling.searching import Query, nearest_first
from tellwhich.labelling.work.actions import RemoveClass
from tellwhich.labelling.work.caveats import caveats
from tellwhich.labelling.work.draw import Draw, origins_of_texts


def opened(sit, data, more=(), **options):
    """Return a person at these texts, and the true labels."""
    write_csv("texts.csv", list(enumerate([*data.texts, *more])), ("id", "text"))
    return sit("texts.csv", NAMES, **options), dict(zip(data.texts, data.labels, strict=True))


def test_a_text_s_own_label_plays_no_part_in_its_score():
    chance = np.random.default_rng(0)
    points, truth = chance.normal(size=(30, 5)), chance.random((20, 3)) < 0.4
    likeness, weights = points @ points[:20].T, chance.uniform(0.3, 1, 20)
    scores = ridge.unseen_scores(ridge.Lessons(np.arange(20), truth, weights, likeness), np.zeros((30, 3)))
    kernel = likeness + ridge.BIAS_LIKENESS
    for row in range(30):
        others = np.setdiff1d(np.arange(20), [row])
        peer = KernelRidge(ridge.RIDGE, kernel="precomputed")
        peer.fit(kernel[np.ix_(others, others)], truth[others].astype(float), weights[others])
        assert scores[row] == pytest.approx(peer.predict(kernel[[row]][:, others])[0], abs=1e-4)


def test_a_third_are_drawn_and_none_of_those_has_a_suggestion(sit):
    person, truth = opened(sit, topics(900, clarity=0.6))
    suggested = set()
    asked = person.answer(truth.get, 20)
    for _ in range(9):
        suggested |= person.learn().suggestions.keys()
        asked += person.answer(truth.get, 10)
    sample = Draw.of(person.desk.coding).sample.tolist()
    assert sample == list(range(20 + 90 // 3))
    assert suggested.isdisjoint(sample) and suggested >= set(asked) - set(sample)


def test_the_picks_are_harder_than_most_and_never_gibberish(sit):
    gibberish = [f"qx{number}z wv{number}k" for number in range(100)]
    person, truth = opened(sit, topics(900, clarity=0.7), gibberish)
    person.desk.tabs.heard_from("one").only_random = True
    person.answer(lambda text: truth.get(text, "login"), 200)
    picks = [person.desk.source.texts.written[place] for place in person.learn().suggestions]

    def share_mixed(texts):
        return np.mean([sum(not set(cues).isdisjoint(text.split()) for cues in CUES.values()) > 1 for text in texts])

    assert set(picks).isdisjoint(gibberish)
    assert share_mixed(picks) > share_mixed(truth) + 0.15


def test_a_search_s_labels_score_only_once_a_person_has_read_each_in_its_turn(sit):
    person, truth = opened(sit, topics(300))
    person.label_many(range(5, 15), "login")
    assert len(Draw.of(person.desk.coding).sample) == 0
    assert person.answer(truth.get, 20) == list(range(20))
    person.label_many([3], truth[person.desk.source.texts.written[3]])
    assert Draw.of(person.desk.coding).sample.tolist() == list(range(20))


def test_the_sample_is_withdrawn_while_a_removed_class_leaves_gaps_in_it(sit):
    person, truth = opened(sit, topics(600))
    person.answer(truth.get, 200)
    drawn = Draw.of(person.desk.coding).sample.tolist()
    gaps = [place for place in drawn if truth[person.desk.source.texts.written[place]] == "login"]
    person.desk.do("one", RemoveClass(*person.ids("login")))
    assert len(Draw.of(person.desk.coding).sample) < 20
    assert sorted(person.answer(lambda _: "billing", len(gaps))) == gaps
    assert Draw.of(person.desk.coding).sample.tolist() == drawn


def test_no_rare_class_drops_out_of_the_sample(sit):
    person, truth = opened(sit, topics(2000, weights=[49, 49, 2]))
    written = person.desk.source.texts.written
    rare = [place for place, text in enumerate(written) if truth[text] == "login"]
    person.desk.tabs.heard_from("one").only_random = True
    person.answer(lambda text: truth[text].replace("login", "billing"), 200)
    person.label_many(rare, "login")
    assert Draw.of(person.desk.coding).sample.tolist() == list(range(200))

    person.desk.do("one", RemoveClass(*person.ids("login")))
    draw = Draw.of(person.desk.coding)
    assert draw.sample.tolist() == list(range(rare[0]))
    assert f"until you answer {sum(place < 200 for place in rare)} texts more" in caveats(person.desk.coding, draw)[0]


def test_the_file_s_own_labels_score_only_when_the_draw_reaches_them(sit):
    data = topics(900)
    truth = dict(zip(data.texts, data.labels, strict=True))
    person = sit(write_csv("texts.csv", [(text, own * (own == "login")) for text, own in truth.items()]), NAMES)
    asked = person.answer(truth.get, 20)
    origins = origins_of_texts(person.desk.coding)
    drawn = np.flatnonzero(origins == Origin.RANDOM).tolist()
    assert drawn == list(range(len(drawn))) and 20 <= len(drawn) < 40
    assert all(truth[person.desk.source.texts.written[place]] != "login" for place in asked)


def test_a_careless_search_is_found_out_and_does_not_bend_the_page_s_shares(sit):
    person, truth = opened(sit, topics(900))
    person.label_many(range(900), "billing")
    person.answer(truth.get, 150)
    coding, billing = person.desk.coding, person.learn().shares[person.ids("billing")[0]]
    assert billing.low < 1 / 3 < billing.high < 0.5
    wrong = sum(truth[text] != "billing" for text in coding.texts.written[:150])
    assert f"You changed {wrong} of the 150 labels from searches" in caveats(coding, Draw.of(coding))[0]


def test_random_labels_get_a_score_near_chance(sit):
    person, truth = opened(sit, topics(1500, clarity=0))
    for _ in range(6):
        person.answer(truth.get, 100)
        estimate = person.learn().estimate
    assert estimate.low < 1 / 3 < estimate.high < 0.5


@pytest.mark.parametrize("pool_texts", [10_000, 500])
def test_the_shares_hold_the_file_s_own_despite_copies_and_a_slanted_search(sit, monkeypatch, pool_texts):
    monkeypatch.setattr(learner, "POOL_TEXTS", pool_texts)
    covered = []
    for seed in range(6):
        data = topics(2000, seed, clarity=0.7, weights=[6, 3, 1])
        person, truth = opened(sit, data, ["no comment"] * 500, journal=f"{seed}.sqlite")
        truth["no comment"] = "login"
        written = person.desk.source.texts.written
        person.label_many([place for place, text in enumerate(written) if truth[text] == "delivery"][::2], "delivery")
        for _ in range(2):
            person.answer(truth.get, 125)
            shares = person.learn().shares
        for name, class_id in zip(NAMES, person.ids(*NAMES), strict=True):
            true_share = (data.labels.count(name) + 500 * (name == "login")) / 2500
            _, low, high = shares[class_id]
            covered.append(low < true_share < high < low + 0.2)
    assert sum(covered) >= 15  # Of 18 intervals at 95%, fewer hold about one time in a hundred.


def test_several_labels_are_learned_and_counted(sit):
    data = tagged(900)
    person, truth = opened(sit, data, multi_label=True)
    person.answer(truth.get, 250)
    findings = person.learn()
    assert findings.estimate.metric == "micro-f1" and findings.estimate.value > 0.8
    billing = findings.shares[person.ids("billing")[0]]
    assert billing.low < np.mean(["billing" in own for own in data.labels]) < billing.high


def test_labels_stop_helping_once_an_easy_task_is_learned(sit):
    person, truth = opened(sit, topics(1500, clarity=1))
    titles = []
    for texts in (10, 40, 550):
        person.answer(truth.get, texts)
        titles.append(whether_labels_help(person.learn(), classes=3).title)
    assert titles[0] == "Keep going." and "still help" in titles[1] and titles[2] == "More labels add little now."


def test_groups_of_words_find_the_themes(sit):
    chance = np.random.default_rng(0)
    texts = [" ".join([*chance.choice(CUES[name], 5), chance.choice(FILLER)]) for name in NAMES * 100]
    person = sit(write_csv("texts.csv", list(enumerate(texts)), ("id", "text")))
    person.learn()
    groups = groups_in(person.desk.source.texts, person.desk.learner.pool, 3)
    themes = [name for group in groups for name in NAMES if set(" ".join(group.words).split()) <= set(CUES[name])]
    assert sorted(themes) == NAMES
    assert [group.share for group in groups] == pytest.approx([1 / 3] * 3)


def test_with_an_encoder_a_text_is_nearest_to_itself(sit, checkpoint):
    person, truth = opened(sit, topics(300, clarity=1), encoder=checkpoint)
    meanings = person.desk.learner.meanings
    assert nearest_first(meanings, meanings.texts[17], list(range(300)))[0] == 17
    person.answer(truth.get, 150)
    assert person.learn().estimate.value > 0.7 and person.desk.learner.pool.views


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ("ART", ["Artists are late", "modern art"]),
        ("late -art", ["Start too\nlate"]),
        ('"too late"', ["Start too\nlate"]),
        ("don't (", ["I don’t (really)"]),
        ("外卖", ["这个外卖很慢"]),
        ("سعر", ["والسعر مرتفع"]),
    ],
)
def test_a_search_by_word(typed, found):
    texts = ["Artists are late", "Start too\nlate", "modern art", "I don’t (really)", "这个外卖很慢", "والسعر مرتفع"]
    assert [texts[place] for place in Query.of(typed).among(texts, list(range(len(texts))))] == found
