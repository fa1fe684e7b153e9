import pandas as pd
import pytest

from tellwhich import InputError
from tellwhich.data.codebook import NamedClass, codebook_of
from tellwhich.data.phrases import catch_alls, class_phrases

BOOK = [NamedClass("billing", "charges, invoices", ("Charged twice", "No receipt")), NamedClass("delivery", "parcels")]


LAYOUTS = {
    "plain.csv": 'billing,"charges, invoices",Charged twice,No receipt\ndelivery,parcels,,\n',
    "headed.csv": 'Code,Definition,Examples\nbilling,"charges, invoices",Charged twice|No receipt\ndelivery,parcels,',
    "moved.csv": 'Examples,Code,Definition\nCharged twice|No receipt,billing,"charges, invoices"\n,delivery,parcels',
    "titled.csv": "Our codes;;\nName;Description;Example\nbilling;charges, invoices;Charged twice\n;;No receipt\n"
    "delivery;parcels;\n",
    "records.json": '[{"name": "billing", "about": "charges, invoices", "examples": ["Charged twice", "No receipt"]},'
    '{"name": "delivery", "about": "parcels"}]',
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_codebook_reads_alike_in_every_layout(tmp_path, name):
    (tmp_path / name).write_text(LAYOUTS[name])
    assert codebook_of(str(tmp_path / name)) == BOOK


def test_python_s_forms_read_alike():
    assert codebook_of({"billing": ["charges, invoices", "Charged twice", "No receipt"], "delivery": "parcels"}) == BOOK
    columns = {
        "a": ["billing", "delivery"],
        "b": ["charges, invoices", "parcels"],
        "c": ["Charged twice;No receipt", ""],
    }
    assert codebook_of(pd.DataFrame(columns)) == BOOK
    assert codebook_of("billing, late delivery,") == codebook_of(["billing", "late delivery"])


def test_a_list_of_names_loses_none_to_a_header(tmp_path):
    (tmp_path / "names.txt").write_text("billing\nlate delivery\nother\n")
    assert [own.name for own in codebook_of(tmp_path / "names.txt")] == ["billing", "late delivery", "other"]


@pytest.mark.parametrize(("given", "words"), [("a,b,A", "'a'|'A'"), ("missing.xlsx", "missing.xlsx"), (7, "int")])
def test_unsound_classes_are_refused(given, words):
    with pytest.raises(InputError, match=words):
        codebook_of(given)


def test_only_words_become_phrases():
    assert class_phrases(["card_arrival", "A7", "0", "HR"], {"0": "pay"}) == ["card arrival", "", "pay", "HR"]
    assert class_phrases(["class 1", "class 2", "class 3"], {}) == ["", "", ""]


def test_catch_alls_are_known_by_name_description_or_denial():
    classes = ["Other (please specify)", "99", "not spam", "spam", "not delivered", "mother"]
    assert catch_alls(classes, {"99": "Sonstiges"}) == [True, True, True, False, False, False]
