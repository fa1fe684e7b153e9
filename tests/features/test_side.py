import numpy as np
import pytest

from tellwhich.features.counted import PARTS_OF_SPEECH, counted_features, overlap_features
from tellwhich.features.side import Extra


def test_counted_features_by_hand():
    found = counted_features(["NO way! Money back. Now!"], True, ("money back", "refund"), False)
    assert found[0] == pytest.approx([5, 3, 2, 4 / 17, 1, 0])


def test_parts_of_speech_are_counted():
    tags = dict(zip(PARTS_OF_SPEECH, counted_features(["The big dog barked loudly"], False, (), True)[0], strict=True))
    assert [tags[tag] for tag in ("DT", "JJ", "NN", "VB", "RB")] == [1] * 5


def test_overlap_by_hand():
    assert overlap_features(["a b c d"], ["a b"])[0, :6] == pytest.approx([1 / 2, 1, 1 / 2, 1 / 3, 1, 1 / 3])


@pytest.mark.parametrize(
    "cells", [["1.5", "1,200.25", "-3", ""], ["1,5", "1.200,25", "-3", "n/a"], ["$1.50", "$1,200.25", "-$3", ""]]
)
def test_numbers_are_read_as_people_write_them(cells):
    plain = ["1.5", "1200.25", "-3", ""]
    assert np.array_equal(Extra.fit("x", cells).quantiles, np.quantile([1.5, 1200.25, -3], np.linspace(0, 1, 9)))
    assert np.array_equal(Extra.fit("x", cells).matrix(cells), Extra.fit("x", plain).matrix(plain))


def test_a_new_category_matches_none():
    assert Extra.fit("x", ["web", "Web", "mail", "mail"]).matrix(["WEB", "fax"]).tolist() == [
        [True, False],
        [False, False],
    ]
