import stat

import pytest
from samples import tagged, topics, write_csv

import tellwhich

MARKUP = "<img src=x onerror=alert(1)></blockquote><script>alert(2)<!--"


def test_markup_stays_text_and_cells_open_their_examples(tab, tmp_path):
    data = topics(600, clarity=0.6)
    rows = [(f"{MARKUP} {text} مرحبا", f"{MARKUP}{label}") for text, label in zip(data.texts, data.labels, strict=True)]
    model = tellwhich.train(write_csv(tmp_path / "<img src=y>.csv", rows), family=["svm", "mlp"])
    tellwhich.write_report(model, tmp_path / "r.html")
    tab.goto((tmp_path / "r.html").as_uri())
    assert tab.inner_text("h1").startswith(f"Right about {model.estimate.value:.0%}")
    assert "<img src=y>.csv" in tab.inner_text(".kicker")
    assert tab.locator("img, script").count() == 0
    assert "predict --precision" in tab.locator("code").all_inner_texts()
    assert tab.locator(".mistake mark").count() > 5
    tab.locator(".matrix .wrong button").first.click()
    assert MARKUP in tab.locator("[popover]:popover-open blockquote").first.inner_text()
    assert {"ROC", "Calibration", "Loss per epoch", "Accuracy by length", "Learning curve"} <= set(
        tab.locator("figure h3").all_inner_texts()
    )
    assert (tab.problems, tab.requests_made) == ([], [(tmp_path / "r.html").as_uri()])
    assert stat.S_IMODE((tmp_path / "r.html").stat().st_mode) == 0o600


def test_151_classes_fit_a_phone_in_the_dark(tab, tmp_path):
    texts = [f"class{row % 151 if row % 4 else 0} {text}" for row, text in enumerate(topics(3020).texts)]
    model = tellwhich.train(
        tellwhich.Dataset(texts, [f"a_long_label_name_{row % 151}" for row in range(3020)]), fast=True
    )
    tellwhich.write_report(model, tmp_path / "r.html")
    tab.set_viewport_size({"width": 360, "height": 700})
    tab.emulate_media(color_scheme="dark")
    tab.goto((tmp_path / "r.html").as_uri())
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360
    assert tab.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(20, 23, 28)"
    assert (tmp_path / "r.html").stat().st_size < 3e6


@pytest.mark.parametrize("make", [topics, tagged])
def test_a_page_to_pass_around_quotes_no_word(make, tmp_path):
    data = make(300)
    model = tellwhich.train(data, fast=True)
    words = {word for text in data.texts for word in text.split()}
    for result in (model, tellwhich.evaluate(model, make(300, 1)), tellwhich.explore(data)):
        for examples in (True, False):
            tellwhich.write_report(result, tmp_path / "r.html", examples=examples)
            page = (tmp_path / "r.html").read_text()
            assert any(word in page for word in words) == examples


def test_another_s_page_is_never_replaced(model, tmp_path):
    (tmp_path / "r.html").write_text("<h1>Mine</h1>")
    with pytest.raises(tellwhich.InputError, match="not a page that tellwhich wrote"):
        tellwhich.write_report(model, tmp_path / "r.html")
    assert (tmp_path / "r.html").read_text() == "<h1>Mine</h1>"
