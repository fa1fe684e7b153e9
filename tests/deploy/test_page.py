"""The server's page, in Chromium."""

import contextlib
import csv
import io
import threading

import pytest
import uvicorn
from in_process import call
from playwright.sync_api import expect
from samples import CUES, FILLER, ROOT, WORDS, paraphrases, tagged, topics, two_columns, write_csv

import tellwhich
from tellwhich.deploy.server import create_app, listen

KEY = "open sesame"
PHONE = {"width": 390, "height": 800}
LOGIN = " ".join(CUES["login"][:3] + FILLER[:3])
BILLING = " ".join(CUES["billing"][:3] + FILLER[:3])
MIXED = " ".join([CUES["login"][0], CUES["billing"][0], *FILLER[:3]])
MANY_LABELS = [f"Customer Support > Account and Payments > topic {number}" for number in range(10)]


@contextlib.contextmanager
def serving(model, key=None, port=0):
    with listen("127.0.0.1", port, key) as listener:
        server = uvicorn.Server(uvicorn.Config(create_app(model, key), log_config=None))
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join()


def with_extras():
    data = topics(300, clarity=0.4)
    plans = ["Enterprise" if label == "login" else "Free" for label in data.labels]
    return tellwhich.Dataset(data.texts, data.labels, features={"plan": plans, "seats": list(range(300))})


def with_many_tags():
    labels = [[label for place, label in enumerate(MANY_LABELS) if row >> place & 1] for row in range(0, 1024, 3)]
    texts = [" ".join(["about", *(WORDS[MANY_LABELS.index(label)] for label in own)]) for own in labels]
    return tellwhich.Dataset(texts, labels)


@pytest.fixture(scope="module")
def models(model):
    return {
        "one label": model,
        "tags": tellwhich.train(tagged(400), fast=True),
        "many tags": tellwhich.train(with_many_tags(), fast=True),
        "two columns": tellwhich.train(two_columns(400), label=["Team", "Topic"], fast=True),
        "pairs": tellwhich.train(paraphrases(200), fast=True),
        "extras": tellwhich.train(with_extras(), fast=True),
    }


@pytest.fixture(scope="module")
def addresses(models):
    with contextlib.ExitStack() as stack:
        served = {kind: stack.enter_context(serving(model)) for kind, model in models.items()}
        served["locked"] = stack.enter_context(serving(models["extras"], KEY))
        yield served


def submit(tab, text, text_pair=None, **features):
    tab.fill("#text", text)
    if text_pair is not None:
        tab.fill("#pair", text_pair)
    for name, value in features.items():
        tab.get_by_label(name).fill(value)
    tab.click("text=Classify")


def classify(tab, text, text_pair=None, **features):
    submit(tab, text, text_pair, **features)
    tab.wait_for_selector("#answer .review")


def give_key(tab, key):
    tab.fill("#key", key)
    tab.click("text=Continue")


def held_requests(tab):
    """Keep each request for a prediction waiting, until the test lets it go."""
    held = []
    tab.route("**/predict", lambda route: held.append(route))
    return held


def card_on_page(card):
    names = card.locator(".bars bdi").all_text_contents()
    figures = card.locator(".bars span:not(.track)").all_text_contents()
    return {
        "labels": set(card.locator("h2 bdi").all_text_contents()),
        "confidence": card.locator(".confidence strong").inner_text(),
        "bars": dict(zip(names, figures, strict=True)),
        "words_for": ", ".join(card.locator(".words-for bdi").all_text_contents()),
        "words_against": ", ".join(card.locator(".words-against bdi").all_text_contents()),
    }


def card_by_predict(row, model, suffix):
    ranks = range(1, len(model.labels) + 1)
    return {
        "labels": {label for label in model.labels if label in row[f"prediction{suffix}"]},
        "confidence": f"{float(row[f'confidence{suffix}']):.1%}",
        "bars": {row[f"label_{rank}{suffix}"]: f"{float(row[f'probability_{rank}{suffix}']):.1%}" for rank in ranks},
        "words_for": row[f"words_for{suffix}"],
        "words_against": row[f"words_against{suffix}"],
    }


@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        ("one label", {"text": LOGIN}),
        ("one label", {"text": MIXED}),
        ("one label", {"text": "שלום עולם"}),
        ("tags", {"text": f"{LOGIN} {CUES['billing'][0]}"}),
        ("tags", {"text": " ".join(FILLER[:5])}),
        ("many tags", {"text": " ".join(["about", *WORDS[:9]])}),
        ("two columns", {"text": MIXED}),
        ("pairs", {"text": " ".join(FILLER[:8]), "text_pair": " ".join(FILLER[4:12])}),
        ("pairs", {"text": "", "text_pair": FILLER[0]}),
        ("extras", {"text": MIXED, "plan": "Free", "seats": "120"}),
        ("extras", {"text": MIXED, "plan": "Enterprize", "seats": "many"}),
    ],
)
def test_every_figure_is_that_of_predict(tab, models, addresses, here, kind, fields):
    model = models[kind]
    model.save("m.tellwhich")
    write_csv("in.csv", [fields.values()], header=fields)
    printed = call("predict", "m.tellwhich", "in.csv", "--top-k", 99, "--explain", "--precision", 0.95).stdout
    (row,) = csv.DictReader(io.StringIO(printed))
    suffixes = ["_Team", "_Topic"] if kind == "two columns" else [""]

    tab.goto(addresses[kind])
    classify(tab, **fields)

    expected = [card_by_predict(row, own, suffix) for own, suffix in zip(model.per_column, suffixes, strict=True)]
    assert list(map(card_on_page, tab.locator(".card").all())) == expected
    assert tab.inner_text(".review strong") == {"true": "Needs review.", "false": "No review needed."}[row["review"]]
    assert ("unlike anything" in tab.inner_text(".review")) == (row["unfamiliar"] == "true")
    assert tab.problems == []


def test_the_review_mark_gives_its_reason_at_the_chosen_precision(tab, model, models, addresses):
    tab.goto(addresses["one label"])
    classify(tab, MIXED)
    expect(tab.locator(".review")).to_contain_text(f"under the {model.automation(0.95).threshold:.1%} that is needed")

    automations = models["two columns"].automation(0.99)
    (out_of_reach, *_) = [column for column, automation in automations.items() if automation.threshold is None]
    tab.goto(addresses["two columns"])
    classify(tab, LOGIN)
    tab.select_option("#precision", "0.99")
    expect(tab.locator(".review")).to_contain_text(f"right 99% of the time for {out_of_reach}, so every text is marked")
    expect(tab.locator(".meanings")).to_contain_text("are right at least 99% of the time")


def test_the_confidence_is_explained_as_it_holds_for_the_model(tab, addresses):
    tab.goto(addresses["tags"])
    classify(tab, LOGIN)
    expect(tab.locator(".meanings")).to_contain_text("how likely the answer is to be right")
    expect(tab.locator(".meanings")).to_contain_text("the whole set is right")

    with serving(tellwhich.load(ROOT / "tests/saved/untested-2.tellwhich")) as address:
        tab.goto(address)
        classify(tab, LOGIN)
        expect(tab.locator(".meanings")).to_contain_text("only says which answers are surer")


def test_an_answer_goes_when_any_field_changes(tab, addresses):
    tab.goto(addresses["extras"])
    for field in (tab.locator("#text"), tab.get_by_label("plan")):
        classify(tab, LOGIN, plan="Free", seats="1")
        field.press("x")
        expect(tab.locator("#answer")).to_be_empty()


def test_waiting_shows_and_a_late_answer_to_an_earlier_text_does_not(tab, addresses):
    tab.goto(addresses["one label"])
    classify(tab, LOGIN)
    held = held_requests(tab)

    tab.click("text=Classify")
    expect(tab.locator("#waiting")).to_be_visible()
    expect(tab.locator("#answer")).to_be_empty()

    with tab.expect_event("requestfailed"):
        submit(tab, BILLING)
    while len(held) < 2:
        tab.wait_for_timeout(10)
    expect(tab.locator("#waiting")).to_be_visible()
    expect(tab.locator("#problem")).to_be_hidden()
    held[1].continue_()
    expect(tab.locator("#answer h2")).to_have_text("billing")
    expect(tab.locator("#waiting")).to_be_hidden()


def test_without_a_key_none_is_asked_for(tab, addresses):
    tab.goto(addresses["one label"])
    expect(tab.locator("#text")).to_be_focused()
    expect(tab.locator("#key")).to_be_hidden()
    expect(tab.locator("#pair")).to_be_hidden()


def test_the_key_comes_first_and_then_each_field_once_with_no_answer(tab, addresses):
    tab.goto(addresses["locked"])
    tab.fill("#key", f" {KEY} ")
    expect(tab.locator("#text")).to_be_hidden()
    expect(tab.locator("#problem")).to_be_hidden()

    tab.evaluate("form => { form.requestSubmit(); form.requestSubmit(); }", tab.query_selector("#key-form"))
    tab.wait_for_selector("#text")
    assert not any(url.endswith("/predict") for url in tab.requests_made)

    classify(tab, MIXED, plan="Enterprise", seats="3")
    expect(tab.locator("#features label")).to_have_text(["plan", "seats"])
    expect(tab.locator("#answer h2")).to_have_text("login")


def test_a_missing_key_a_wrong_one_and_one_in_curly_quotes_are_told_apart(tab, addresses):
    tab.goto(addresses["locked"])
    for key, words in [("", "Enter the API key"), ("wrong", "refused that key. Check"), (f"“{KEY}”", "curly quotes")]:
        give_key(tab, key)
        expect(tab.locator("#problem")).to_contain_text(words)


def test_a_stopped_server_is_named_and_a_new_key_loses_no_input(tab, models):
    with serving(models["extras"]) as address:
        tab.goto(address)
        classify(tab, MIXED, plan="Enterprise", seats="3")
    tab.click("text=Classify")
    expect(tab.locator("#problem")).to_contain_text("Check that tellwhich serve is still running")
    expect(tab.locator("#answer")).to_be_empty()

    with serving(models["extras"], key="clé-ключ", port=int(address.rpartition(":")[2])):
        tab.click("text=Classify")
        give_key(tab, "clé-ключ")
        tab.click("text=Classify")
        expect(tab.locator("#answer h2")).to_have_text("login")
        expect(tab.get_by_label("seats")).to_have_value("3")


@pytest.mark.parametrize(
    ("status", "body", "words"),
    [(502, "<h1>Bad Gateway</h1>", "could not be read (status 502)"), (429, '{"error": "Wait."}', "Wait.")],
)
def test_a_refusal_or_a_proxy_s_page_is_put_in_words(tab, addresses, status, body, words):
    tab.goto(addresses["one label"])
    tab.route("**/predict", lambda route: route.fulfill(status=status, body=body))
    submit(tab, LOGIN)
    expect(tab.locator("#problem")).to_contain_text(words)
    expect(tab.locator("#waiting")).to_be_hidden()


def test_unusable_and_blank_extra_values_are_pointed_out(tab, addresses):
    notices = tab.locator(".notice.feature")
    tab.goto(addresses["extras"])

    classify(tab, LOGIN, plan="Enterprize", seats="many")
    expect(notices).to_contain_text(["In plan, “Enterprize” is a value that the model never saw", "“many” is not a"])
    classify(tab, LOGIN, plan="Free", seats=" ")
    expect(notices).to_have_text(["Left blank: seats. A value could change the answer."])
    classify(tab, LOGIN, plan="enterprise", seats="12")
    expect(notices).to_have_count(0)


@pytest.mark.parametrize("kind", ["one label", "pairs"])
def test_an_empty_text_gets_no_label(tab, addresses, kind):
    tab.goto(addresses[kind])
    submit(tab, " \n\u3000")
    expect(tab.locator("#problem")).to_contain_text("no text to label")
    assert not any(url.endswith("/predict") for url in tab.requests_made)


@pytest.mark.parametrize(("kind", "text"), [("one label", MIXED), ("many tags", f"about {WORDS[0]}")])
def test_on_a_phone_the_bars_are_wide_and_as_long_as_their_figures(tab, addresses, kind, text):
    tab.set_viewport_size(PHONE)
    tab.goto(addresses[kind])
    classify(tab, text)

    track = tab.locator(".track").first.bounding_box()["width"]
    filled = tab.locator(".track i").first.bounding_box()["width"]
    figure = tab.locator(".bars span:not(.track)").first.inner_text()
    assert track > PHONE["width"] / 3
    assert 100 * filled / track == pytest.approx(float(figure.removesuffix("%")), abs=0.5)
    assert tab.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def test_labels_column_names_and_values_stay_text_and_nothing_comes_from_elsewhere(tab):
    data, markup = topics(300), "<img src=x>"
    marked_up = tellwhich.Dataset(data.texts, [markup + own for own in data.labels], features={markup: ["a"] * 300})
    with serving(tellwhich.train(marked_up, fast=True)) as address:
        tab.goto(address)
        classify(tab, LOGIN, **{markup: markup})

    assert tab.inner_text("#answer h2") == f"{markup}login"
    assert f"In {markup}, “{markup}”" in tab.inner_text("#answer")
    assert (tab.locator("img").count(), tab.problems) == (0, [])
    assert all(url.startswith(address) for url in tab.requests_made)
