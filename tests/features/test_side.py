import json
import sys
import unicodedata
import zipfile
import zlib
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from samples import topics, write_csv

import tellwhich
from tellwhich import Dataset, InputError
from tellwhich.features.side.columns import ExtraColumn, SideFeatures
from tellwhich.features.side.counted import PARTS_OF_SPEECH, counted_features
from tellwhich.features.side.overlap import overlap_features
from tellwhich.features.store import FeatureStore


def test_counted_features_by_hand():
    found = counted_features(["NO way! Money back. Now!"], True, ("money back", "refund"), False)
    assert found[0] == pytest.approx([5, 3, 2, 4 / 17, 1, 0])


def test_parts_of_speech_are_counted():
    tags = dict(zip(PARTS_OF_SPEECH, counted_features(["The big dog barked loudly"], False, (), True)[0], strict=True))
    assert [tags[tag] for tag in ("DT", "JJ", "NN", "VB", "RB")] == [1] * 5


def test_overlap_by_hand():
    assert overlap_features(["a b c d"], ["a b"])[0, :6] == pytest.approx([1 / 2, 1, 1 / 2, 1 / 3, 1, 1 / 3])


TEXTS = topics(200).texts
LETTER = "kindly cancel our quarterly magazine since nobody here gardens anymore and refund whatever remains"
AMOUNTS = [row / 4 + 0.25 for row in range(200)]  # From 0.25 to 50.
SIZES = ["large" if amount > 25 else "small" for amount in AMOUNTS]


def with_column(cells):
    return Dataset(TEXTS[: len(cells)], SIZES[: len(cells)], features={"x": cells})


def side_of(cells):
    return SideFeatures.fit(FeatureStore(with_column(cells).inputs), originals=np.arange(len(cells)))


def seen_as(trained_on, cells):
    """Return the numbers that a model trained on one column is given for another."""
    return side_of(trained_on).matrix(FeatureStore(with_column(cells).inputs)).tolist()


@pytest.mark.parametrize(
    "cells",
    [
        ["1.5", "1,200.25", "-3", "", "1,100"],
        ["1,5", "1.200,25", "−3", "n/a", "1.100"],
        ["$1.50", "$1,200.25", "$-3", "", "$1,100"],
        ["1,50 €", "1 200,25 €", "-3 €", "", "1'100"],
        [Decimal("1.5"), np.float32(1200.25), np.int64(-3), None, 1100],
    ],
)
def test_numbers_are_read_as_people_write_them(cells):
    plain = [1.5, 1200.25, -3, None, 1100]
    assert side_of(cells).extras[0].quantiles[[0, -1]].tolist() == [-3, 1200]
    assert seen_as(cells, cells) == seen_as(plain, plain)


def test_a_number_that_arrives_as_one_is_never_read_by_a_decimal_comma(tmp_path):
    german = [str(amount).replace(".", ",") for amount in AMOUNTS]
    model = tellwhich.train(with_column(german), fast=True)
    given = [12.5, 3.125, 40.125]
    assert model.predict(TEXTS[:3], features={"x": given}) == ["small", "small", "large"]
    assert model.predict(TEXTS[:3], features={"x": ["12.5", "3,125", "3.125"]}) == ["small", "small", "large"]
    table = pa.table({"text": TEXTS[:3], "label": ["small", "small", "large"], "x": given})
    pq.write_table(table, tmp_path / "t.parquet")
    (tmp_path / "t.json").write_text(json.dumps(table.to_pylist()))
    for name in ("t.parquet", "t.json"):
        assert model.predict(tellwhich.read(tmp_path / name, feature="x").inputs) == ["small", "small", "large"]


@pytest.mark.parametrize(
    ("cells", "meant"),
    [
        (["10.25", "3,5", "7.75", "1,000", "2.125"], [10.25, 3.5, 7.75, 1000, 2.125]),
        (["10,25", "3.5", "7,75", "1.000", "2,125"], [10.25, 3.5, 7.75, 1000, 2.125]),
        ([f"{row},250" for row in range(1, 100)] + ["3,5"], [*range(1250, 100_000, 1000), 3.5]),
        ([*map(str, range(20, 60)), "05"], [*range(20, 60), 5]),
    ],
)
def test_one_stray_cell_does_not_change_how_the_others_are_read(cells, meant):
    assert seen_as(cells, cells) == seen_as(meant, meant)


def test_a_column_of_both_conventions_is_refused_if_that_leaves_cells_in_doubt():
    mixed = ["1.5", "2,5"] * 100
    with_column(mixed).require_trainable()
    with pytest.raises(InputError, match="'x' has both decimal points and decimal commas"):
        tellwhich.train(with_column([*mixed[1:], "1,250"]), fast=True)


@pytest.mark.parametrize("stray", ["#N/A", "#DIV/0!", "inf", float("inf"), "about 12", "1.2.3"])
@pytest.mark.parametrize(("numbers", "strays"), [(20, 1), (80, 120)])
def test_cells_that_are_not_numbers_are_missing_and_counted(stray, numbers, strays):
    cells, gaps = ([*AMOUNTS[:numbers], *[cell] * strays] for cell in (stray, None))
    assert seen_as(cells, cells) == seen_as(gaps, gaps)
    assert f"Read 'x' as numbers, and {strays} cell" in with_column(cells).summary()
    assert with_column(gaps).notices == []


@pytest.mark.parametrize("codes", [["02134", "90210", "00501"], ["1", "2", "A", "B"]])
def test_codes_stay_categories_and_match_as_numbers_too(codes):
    assert seen_as(codes * 5, codes) == (np.eye(len(codes)) / 2).tolist()
    assert seen_as(codes * 5, [float(codes[1])]) == seen_as(codes * 5, codes[1:2])


def test_a_new_category_matches_none():
    assert seen_as(["web", "Web", "mail", "mail"], ["WEB", "fax"]) == [[0.5, 0], [0, 0]]


@pytest.mark.parametrize("values", [range(2001, 2021), np.arange(40.70, 40.90, 0.01), range(1_700_000, 1_704_000, 200)])
def test_numbers_in_a_narrow_range_are_still_told_apart(values):
    ranks = [row[0] for row in seen_as(list(values) * 10, list(values))]
    assert (np.diff(ranks) >= 0).all() and len(set(ranks)) >= 18


def test_the_largest_float_is_a_number_like_any_other():
    ranks = [row[0] for row in seen_as([*AMOUNTS[2:], sys.float_info.max, -sys.float_info.max], [10, 25, 40])]
    assert ranks == pytest.approx([-0.3, 0, 0.3], abs=0.02)


def test_a_model_of_the_first_format_reads_written_numbers_as_it_learned_them():
    # One `3,5` among numbers with a decimal point gave it these knots, which 10.25 must still fall between.
    extra = ExtraColumn("x", np.array([525.0, 1525.0]), decimal_comma=True)
    assert extra.matrix(["10.25", ".5"]).tolist() == [[0, 0.5, 0.5, 0], [-1, 1, 0, 0]]


def saved_numbers(tmp_path, cells, family):
    """Return the arrays and `ExtraColumn` fields of a model trained on three near-duplicates, and on other texts."""
    texts, labels = [LETTER, *TEXTS[1:], LETTER.upper(), f"{LETTER} thanks"], [*SIZES, SIZES[0], SIZES[0]]
    path = write_csv(tmp_path / "t.csv", zip(texts, labels, cells, strict=True), ("text", "label", "x"))
    tellwhich.train(path, feature="x", family=family).save(tmp_path / "m")
    with zipfile.ZipFile(tmp_path / "m") as archive:
        objects = json.loads(archive.read("manifest.json"))["objects"]
        # The hashes of the texts are salted afresh in every run.
        salted = json.dumps([own for own in objects if own["kind"] == "SeenWords"])
        names = [name for name in archive.namelist() if name != "manifest.json" and name not in salted]
        parts = {name: archive.read(name) for name in names}
    return parts, [own["fields"] for own in objects if own["kind"] == "Extra"]


@pytest.mark.parametrize("family", ["svm", "gbdt"])
@pytest.mark.parametrize("pair", [("4111111111111111", "4111987654321098"), ("2512345678", "2512398765")])
def test_a_model_is_the_same_whatever_the_later_digits_of_one_text_s_number(tmp_path, family, pair):
    others = [int(amount * 1e8) for amount in AMOUNTS[1:]]
    first, second = (saved_numbers(tmp_path, [number, *others, number, number], family) for number in pair)
    assert first == second


def test_a_category_that_only_near_duplicates_of_one_text_have_is_not_kept(tmp_path):
    phone = "+44 (0)7700 900123"
    extra = saved_numbers(tmp_path, [phone, "fax", *["web"] * 198, phone, phone], "svm")[1][0]
    assert extra["categories"] == [zlib.crc32(b"web")]


@pytest.mark.parametrize(("pattern", "words"), [("EUR {}.50", "as categories"), ("1.{}", "decimal mark")])
def test_a_doubtful_reading_of_a_column_is_announced(pattern, words):
    assert words in " ".join(with_column([pattern.format(number) for number in range(100, 160)]).notices)


def test_counted_features_ignore_how_accents_are_encoded():
    composed, decomposed = (unicodedata.normalize(form, "OK 한국어 été") for form in ("NFC", "NFD"))
    first, second = counted_features([composed, decomposed], True, (), False).tolist()
    assert first == second
