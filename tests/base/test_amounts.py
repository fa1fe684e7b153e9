from datetime import timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import run, topics, write_csv

import tellwhich
from tellwhich.base.amounts import budget_seconds, max_megabytes


@pytest.mark.parametrize(
    "written", [90, "90", "90s", " 90 Seconds", "1.5m", "1.5 min", "0.025h", timedelta(minutes=1.5)]
)
def test_a_budget_may_have_a_unit(written):
    assert budget_seconds(written) == pytest.approx(90)


@pytest.mark.parametrize(
    ("written", "size_bytes"),
    [("50MB", 50e6), ("50 m", 50e6), ("500kB", 5e5), ("1.5GB", 1.5e9), ("1MiB", 1_048_576), (np.int64(3), 3e6)],
)
def test_a_size_may_have_a_unit(written, size_bytes):
    assert max_megabytes(written) == pytest.approx(size_bytes / 1e6)


@given(st.floats(1e-9, 99_999))
def test_a_bare_number_is_kept_exactly(number):
    assert budget_seconds(number) == max_megabytes(number) == max_megabytes(repr(number)) == number


@pytest.mark.parametrize("written", ["", "MB", "0,5", "2:00", "-1", "0s", "nan", "5 parsecs", [5]])
def test_anything_else_is_refused_with_the_unit_named(written):
    with pytest.raises(tellwhich.InputError, match="number of seconds"):
        tellwhich.train(topics(40), budget=written)
    with pytest.raises(tellwhich.InputError, match="number of megabytes"):
        tellwhich.train(topics(40), max_size=written)


def test_a_size_in_bytes_is_not_taken_for_no_cap_at_all():
    with pytest.raises(tellwhich.InputError, match="megabytes"):
        tellwhich.train(topics(40), max_size=5_000_000)


def test_the_command_takes_units(here):
    write_csv("t.csv", topics(100))
    run("train", "t.csv", "--fast", "--no-report", "--max-size", "500kB", "--budget", "1min")
    assert tellwhich.load("t.tellwhich").record.plan.max_size == 0.5


@pytest.mark.parametrize("data", [topics(40), "unread.csv"], ids=["a dataset", "a file"])
def test_a_misspelt_keyword_is_named(data):
    with pytest.raises(tellwhich.InputError, match="train has no option 'maxsize'"):
        tellwhich.train(data, maxsize=3)
