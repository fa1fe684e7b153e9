"""Each technical term that a command prints is explained once, and no term that it does not print."""

import json
import logging
import re
from collections import Counter
from dataclasses import replace

import pytest
from in_process import call
from samples import ROOT, tagged, topics, two_columns, write_csv

import tellwhich
from tellwhich.base.progress import logger
from tellwhich.model.record import CandidateSummary

SCORES = {"Accuracy", "Macro-F1", "Log loss", "AUC", "Calibration error", "95% interval"}
BY_LABEL = {"Precision", "Recall", "Specificity", "False pos.", "F1", "Averages"}
OF_TRAINING = {"Candidate", "Accuracy", "95% interval"}
READING = {"Text", "Label", "Labels", "Next"}  # Lines that have the form of a meaning, and are none.


@pytest.fixture(autouse=True)
def not_quiet(caplog):
    """In one process, `--quiet` outlasts its command."""
    caplog.set_level(logging.INFO, logger.name)


def terms_explained(printed):
    """Return the terms that open a line and are followed by a colon and a meaning. None may come twice."""
    terms = Counter(re.findall(r"^([A-Z.\d][\w%.\- ]{0,22}): [a-z]", printed, re.M))
    assert [term for term, times in terms.items() if times > 1 and term not in READING] == []
    return set(terms) - READING


def test_train_and_info_explain_the_table_and_the_estimate(here):
    trained = call("train", ROOT / "examples/tickets.csv", "--fast", "--no-report", "-o", "m.tellwhich").stdout
    for printed in (trained, call("info", "m.tellwhich").stdout):
        assert terms_explained(printed) == OF_TRAINING
        assert "plain accuracy" not in printed


def test_a_blend_and_its_early_stage_are_explained(model):
    candidates = (CandidateSummary("quick", "in an early stage", 0.8), CandidateSummary("slow", "100% of the blend"))
    blended = replace(model, record=replace(model.record, candidates=candidates))
    assert terms_explained(blended.summary()) == OF_TRAINING | {"Blend", "Early stage"}


@pytest.mark.parametrize(
    ("data", "metric", "why", "terms"),
    [
        (topics(400, weights=[20, 4, 1]), "macro-f1", "aims for macro-F1, as was asked", {"Macro-F1", "F1", "Recall"}),
        (topics(400), "log-loss", "aims for log loss, as was asked", {"Log loss"}),
        (tagged(300), None, "can have several labels, so this model aims for micro-F1", {"Micro-F1", "F1", "Recall"}),
        (topics(900, clarity=0.4, weights=[60, 30, 2]), None, "all but ignored a rare class", {"Macro-F1", "Recall"}),
    ],
    ids=["asked", "log loss", "multi-label", "rare class"],
)
def test_another_metric_comes_with_its_reason_and_with_plain_accuracy(here, data, metric, why, terms):
    model = tellwhich.train(data, fast=True, metric=metric)
    model.save("m.tellwhich")
    _, outcome = model.run.blended.evidence
    right = [(truth == said).all() for truth, said in zip(outcome.truth, outcome.predicted, strict=True)]

    printed = call("info", "m.tellwhich").stdout

    (sentence,) = [line for line in printed.splitlines() if why in line]
    assert "plain accuracy" in sentence and sentence.endswith(f"is {sum(right) / len(right):.1%}.")
    assert terms <= terms_explained(printed)


def test_evaluate_explains_the_measures_that_it_shows(here, model_file):
    write_csv("test.csv", topics(60, seed=9))
    printed = call("evaluate", model_file, "test.csv").stdout
    assert terms_explained(printed) == SCORES | BY_LABEL | {"Balanced accuracy"}

    with_tags = tellwhich.evaluate(tellwhich.train(tagged(200), fast=True), tagged(60, seed=9)).summary()
    assert terms_explained(with_tags) == (SCORES - {"Accuracy"}) | BY_LABEL | {"Micro-F1", "Hamming loss"}


def test_predict_explains_its_columns_beside_its_output_and_not_when_quiet(model_file):
    assert terms_explained(call("predict", model_file, "--say", "bababa").stderr) == {"Confidence"}

    options = ["--say", "bababa", "--precision", 0.9, "--explain"]
    done, quiet = call("predict", model_file, *options), call("predict", model_file, *options, "-q")
    assert terms_explained(done.stderr) == {"Confidence", "Unfamiliar", "Words for and against"}
    assert not re.search("held-out|automated", done.stderr)
    assert (quiet.stdout, terms_explained(quiet.stderr)) == (done.stdout, set())


def test_the_confidence_of_a_model_with_no_score_is_not_called_a_probability():
    said = call("predict", ROOT / "tests/saved/untested-2.tellwhich", "--say", "a").stderr
    assert "only says which answers are surer" in said
    assert terms_explained(said) == set()


@pytest.mark.parametrize(
    ("method", "options", "terms"),
    [
        ("kfold", {}, {"Kfold"}),
        ("holdout", {"validation_part": True}, {"Holdout", "Validation part"}),
        ("leave-one-out", {}, {"Leave-one-out"}),
        ("jackknife", {}, {"Jackknife", "Bias", "Standard error"}),
        ("bootstrap", {"rounds": 2}, {"Bootstrap", "Out of bag", "Apparent", ".632"}),
    ],
)
def test_validate_explains_its_method_and_its_parts(method, options, terms):
    printed = tellwhich.validate(topics(30), method, **options).summary()
    assert terms_explained(printed) == terms | {"Accuracy", "95% interval"}


def test_with_several_label_columns_a_term_is_explained_only_under_the_first(here):
    table = two_columns(200)
    tellwhich.train(table, label=["Team", "Topic"], fast=True).save("m.tellwhich")
    table.assign(region=["north", "south"] * 100).to_csv("a.csv", index=False)

    assert terms_explained(call("info", "m.tellwhich").stdout) == OF_TRAINING
    counted = call("count", "m.tellwhich", "a.csv", "--by", "region").stdout
    assert terms_explained(counted) == {"95% interval"}
    assert "In brackets is each share's 95% interval." in counted


def test_json_holds_no_meanings(model_file):
    printed = call("info", model_file, "--json").stdout
    assert json.loads(printed)["notes"] == []
    assert "19 times in 20" not in printed
