import itertools
import string
import unicodedata

import numpy as np
import pytest
from features import reference
from hypothesis import example, given
from hypothesis import strategies as st
from samples import topics
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.feature_selection import chi2, f_classif
from sklearn.preprocessing import maxabs_scale

from tellwhich.base.normalising import normalised
from tellwhich.features.ngrams.counts import Ngrams, count_ngrams
from tellwhich.features.ngrams.packing import fingerprints
from tellwhich.features.ngrams.weighting import Weighting
from tellwhich.features.ngrams.words import words
from tellwhich.features.side.columns import SideFeatures
from tellwhich.features.store import FeatureStore
from tellwhich.predictors.linear import Linear

TEXT = st.text("abAB19 \t\n\0.,!'’éÉe\u0301ßİΣςяЯनमस्ते好吃のカกี้😀❤\ufe0f\u200d\u200b\u00a0€مر𠀀", max_size=40)
SIZES = st.sampled_from([((1, 1), (0, 0)), ((1, 3), (0, 0)), ((0, 0), (2, 5)), ((2, 2), (1, 3))])


def quantity(texts, ngrams):
    found = count_ngrams(FeatureStore.of_texts(texts), ngrams)
    spans = zip(found.starts, found.starts[1:], strict=False)
    return [
        dict(zip(found.keys[found.columns[a:b]].tolist(), found.counts[a:b].tolist(), strict=True)) for a, b in spans
    ]


@given(st.lists(TEXT, min_size=1, max_size=6), SIZES, st.booleans())
@example(["a b c d e f g h i j k l m n o p q r s t"], ((0, 0), (1, 1)), False)
def test_counts_match_the_reference(texts, sizes, across_words):
    expected = [reference.counts(text, *sizes, across_words) for text in texts]
    assert quantity(texts, Ngrams(*sizes, across_words=across_words)) == expected


@given(st.lists(st.text(string.printable + "\x7f", max_size=30) | st.text("aZ7", max_size=70) | TEXT, max_size=12))
@example(["!\u0323" * 99, "«" * 99, "a" * 64, "a" * 63 + "!b"])
def test_words_match_the_reference_wherever_they_fall_among_the_bytes(pieces):
    texts = ["".join(pieces), *pieces]
    assert quantity(texts, Ngrams()) == [reference.counts(text, (1, 2), (0, 0)) for text in texts]


def test_every_ascii_character_is_read_alike_in_whole_blocks_and_at_the_very_end():
    for text in (f"a{character}B {character}" for character in map(chr, range(128))):
        padded = [text + " " * 64]
        assert quantity(padded, Ngrams()) == quantity([text], Ngrams()) == [reference.counts(text, (1, 2), (0, 0))]
        assert quantity(padded, Ngrams(keep_case=True)) == quantity([text], Ngrams(keep_case=True))
        assert quantity(padded, Ngrams(keep_case=True)) != quantity(padded, Ngrams())


def test_short_words_collide_no_more_than_chance_allows():
    found = map("".join, itertools.product("abcdeяюé", repeat=6))
    texts = [f"{word} {word[:3]}xxxx{word[3:]}" for word in found]
    # Among n random 32-bit keys, about n * n / 2**33 pairs are equal: 72 here, give or take 8.5.
    assert 3 * len(texts) - len(count_ngrams(FeatureStore.of_texts(texts), Ngrams()).keys) < 110


def test_counts_match_the_reference_across_threads_and_table_growth():
    texts = [f"w{n} x{n * 7} é{n % 50} " + "same " * (n % 300) for n in range(1500)]
    assert quantity(texts, Ngrams()) == [reference.counts(text, (1, 2), (0, 0)) for text in texts]


# Marks of several classes, letters that they compose with, and characters that only decompose into marks.
MARKS = "\u0301\u0323\u0308\u0334\u0344\u0345\u0f71\u0f73\u0f81\u3099\U0001d165"
STACKS = st.tuples(st.text("aeǖᾂか한\u1112\u1161 \u034f\ud800", max_size=2), st.text(MARKS + "\uff9e", max_size=4))


@given(st.lists(STACKS, max_size=6), st.sampled_from([1, 15, 200]), st.sampled_from(["NFC", "NFKC"]))
def test_sorting_tall_stacks_of_marks_first_changes_no_text(stacks, height, form):
    text = "x" * 300 + "".join(letters + marks * height for letters, marks in stacks)
    assert normalised(text, form) == unicodedata.normalize(form, text)


def test_a_text_too_long_for_the_hash_table_is_counted_alike():
    # Each of the 2.2 million characters starts eight n-grams, which is past the 16.8 million that the table takes.
    once, ngrams = "好吃的 refund 很好", Ngrams((0, 0), (1, 8))
    long, short = quantity([f"独{once * 170_000}末"], ngrams)[0], f"独{once * 300}末"
    assert long == reference.counts(short, (0, 0), (1, 8))
    assert list(long) == list(quantity([short], ngrams)[0])


def test_the_hash_never_changes():
    assert list(quantity(["Refund 好"], Ngrams((1, 2), (8, 8)))[0]) == [
        351052228,
        3815700313,
        3832895511,
        3653551751,
        194440109,
        1552717224,
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("नमस्ते दुनिया", ["नमस्ते", "दुनिया"]),
        ("很好吃ok", ["很", "好", "吃", "ok"]),
        ("ดีมาก", ["ดี", "ม", "า", "ก"]),
        ("Good😀!!", ["good", "😀", "!", "!"]),
        ("cafe\u0301", ["café"]),
    ],
)
def test_every_script_splits_into_its_words(text, expected):
    assert words(text) == expected
    assert set(quantity([text], Ngrams((1, 1)))[0]) == {reference.key([reference.word_hash(word)]) for word in expected}


@given(TEXT, st.integers(0, 20))
def test_scores_match_the_reference(text, outputs):
    expected = reference.counts(text, (1, 2), (0, 0))
    keys = np.array([*list(expected)[::2], 1], np.uint32)
    vocabulary = Weighting().by_frequency(keys, np.arange(1, len(keys) + 1), 100, 1)
    weights = np.random.default_rng(0).normal(size=(len(keys), outputs + 1))
    linear = Linear.of(vocabulary, weights, np.ones(outputs + 1), SideFeatures(), np.zeros((0, outputs + 1)))
    values = np.array([1 + np.log(expected[key]) if key in expected else 0 for key in keys.tolist()])
    length = np.linalg.norm(values * vocabulary.scale) or 1
    assert linear.scores(FeatureStore.of_texts([text]))[0] == pytest.approx(values @ weights / length + 1, abs=3e-3)


def ours(data, rows=None, **settings):
    weighting = Weighting(**settings)
    counts = count_ngrams(FeatureStore(data.inputs), weighting.ngrams())
    rows = np.arange(len(data)) if rows is None else rows
    vocabulary = weighting.vocabulary(
        counts, np.ones(len(counts.keys), bool), rows, data.targets().labels, weighting.min_count
    )
    return vocabulary.matrix(counts).toarray()[:, vocabulary.scale > 0]


def same_but_for_column_order(first, second):
    return first.shape == second.shape and np.allclose(first @ first.T, second @ second.T, atol=1e-4)


@pytest.mark.parametrize(
    ("settings", "theirs"),
    [
        ({}, TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)),
        ({"values": "count", "normalise": "none", "min_count": 2}, CountVectorizer(ngram_range=(1, 2), min_df=2)),
        (
            {"values": "binary", "normalise": "none", "max_share": 0.05},
            CountVectorizer(ngram_range=(1, 2), binary=True, max_df=0.05),
        ),
        (
            {"stop_words": ("bababa", "babade")},
            TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, stop_words=["bababa", "babade"]),
        ),
    ],
)
def test_values_match_scikit_learn_when_fitted_on_some_rows(settings, theirs):
    data = topics(120)
    expected = theirs.fit(data.texts[:80]).transform(data.texts).toarray()
    assert same_but_for_column_order(ours(data, np.arange(80), **settings), expected)


def test_each_feature_can_be_normalised():
    data = topics(100)
    expected = maxabs_scale(CountVectorizer(ngram_range=(1, 2)).fit_transform(data.texts).toarray())
    assert same_but_for_column_order(ours(data, values="count", normalise="feature"), expected)


@pytest.mark.parametrize("select", ["f_classif", "chi2", "frequency"])
def test_top_k_keeps_the_best_columns(select):
    data = topics(300)
    tests = {"f_classif": f_classif, "chi2": chi2, "frequency": lambda matrix, _: [(matrix > 0).sum(axis=0)]}
    everything = CountVectorizer().fit_transform(data.texts).toarray()
    kept = ours(data, words=(1, 1), values="count", normalise="none", top_k=25, select=select)
    best = np.sort(tests[select](everything, data.labels)[0])[-25:]
    assert np.sort(tests[select](kept, data.labels)[0]) == pytest.approx(best, rel=1e-3)


def test_case_can_be_kept():
    assert [len(quantity(["Up up"], Ngrams((1, 1), keep_case=keep))[0]) for keep in (False, True)] == [1, 2]


def test_fingerprints_ignore_case_and_punctuation_only():
    prints = fingerprints(FeatureStore.of_texts(["Don't go!", "dont  GO", "dont go 2", ":)", ":("]))
    assert prints[0] == prints[1]
    assert len(set(prints[1:].tolist())) == 4
