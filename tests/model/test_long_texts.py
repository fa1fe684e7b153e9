"""The largest and most awkward legal inputs cost time and memory in proportion to their size."""

import subprocess
import sys
import tracemalloc
import unicodedata

import pytest
from samples import ROOT

import tellwhich

OUT_OF_ORDER = "\u0301\u0323"  # An accent above and then one below. Unicode puts them the other way round.


@pytest.mark.parametrize("path", sorted((ROOT / "tests/saved").glob("*.tellwhich")), ids=lambda path: path.stem)
def test_no_tall_stack_of_accents_reaches_python_s_quadratic_sort(path, monkeypatch):
    model, normalize = tellwhich.load(path).per_column[0], unicodedata.normalize

    def watched(form, text):
        too_tall = OUT_OF_ORDER * 4_000 in text
        assert not too_tall
        return normalize(form, text)

    def classified(text):
        pairs, features = [text] if model.columns.pair else None, {name: [""] for name in model.columns.features}
        return model.classify([text], pairs=pairs, features=features, precision=0.8, explain=True)[0]

    monkeypatch.setattr(unicodedata, "normalize", watched)
    assert classified("a" + OUT_OF_ORDER * 40_000).top == classified("a" + "\u0323" * 40_000 + "\u0301" * 40_000).top


LONGEST_CHINESE = """
import psutil, resource, tellwhich

parcel, refund = "我的包裹还没有到", "请把多收的钱退回"
texts = [f"{text}{number}" for number in range(20) for text in (parcel, refund)]
model = tellwhich.train(tellwhich.Dataset(texts, ["parcel", "refund"] * 20), fast=True)
room = psutil.Process().memory_info().vms + 3 * 2**30
resource.setrlimit(resource.RLIMIT_AS, (room, room))
print(model.predict(refund * (25_000_000 // len(refund))))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a limit on address space")
def test_25_million_chinese_characters_are_scored_in_3_gb():
    assert subprocess.check_output([sys.executable, "-c", LONGEST_CHINESE], text=True) == "refund\n"


def test_5000_classes_are_predicted_without_a_score_for_every_row_at_once():
    texts = [f"code{label} {word}" for label in range(5000) for word in ("one", "two")]
    model = tellwhich.train(tellwhich.Dataset(texts, [text.split()[0] for text in texts]), family="naive-bayes")
    tracemalloc.start()
    found = model.classify(texts * 2)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(found) == 20_000
    assert peak_bytes < 20_000 * 5000 * 4  # One 32-bit score for each row and class.
