"""The page's figures, in words and in charts. The page itself works none of them out."""

from collections.abc import Mapping
from typing import Any

from tellwhich.base.display import as_html, quantity
from tellwhich.evaluation.intervals import Estimate
from tellwhich.evaluation.metrics import METRICS, shown
from tellwhich.evaluation.plain_terms import glossary
from tellwhich.labelling.desk import Desk
from tellwhich.labelling.finishing import Results
from tellwhich.labelling.learning.findings import Findings
from tellwhich.labelling.learning.meanings import Meanings
from tellwhich.labelling.learning.verdict import ALL_ANSWERED, STILL_READING, on_the_interval, whether_labels_help
from tellwhich.labelling.work.caveats import caveats
from tellwhich.labelling.work.coding import Coding
from tellwhich.labelling.work.draw import Draw
from tellwhich.model.record import NO_SCORE
from tellwhich.pages.charts import Axis, bars, lines
from tellwhich.pages.share_charts import ranges
from tellwhich.search.run import FEWEST_FAIR_ROWS
from tellwhich.workflow.counting import wording

CHARTED_CLASSES = 100


def figures(desk: Desk, class_sizes: Mapping[str, int]) -> dict[str, Any]:
    findings, coding, draw = desk.learner.findings, desk.coding, Draw.of(desk.coding)
    verdict = whether_labels_help(findings, len(coding.classes))
    if len(coding.classes) > 1 and not findings.has_meanings and not desk.learner.meanings.failure:
        # By words alone its figures are far lower, and in a moment they would all change.
        findings, verdict = Findings(findings.revision), STILL_READING
    if coding.ways.all() and not len(draw.waiting):
        verdict = ALL_ANSWERED
    return {
        "score": _score(findings),
        "verdict": vars(verdict),
        "remarks": on_the_interval(findings, draw),
        "caveats": caveats(coding, draw),
        "curve": _curve(findings),
        "shares": _shares(findings, coding, class_sizes),
        "meanings": _on_meanings(desk.learner.meanings),
        "isCurrent": not desk.learner.has_news(desk.ledger.revision),
    }


def _score(findings: Findings) -> dict[str, str]:
    estimate = findings.estimate
    if estimate is None:
        needs = f"It takes two classes, and {FEWEST_FAIR_ROWS} random texts."
        return {"value": "No score yet", "range": "", "about": needs}
    about = f"From {quantity(findings.tested_texts, 'random text')}, each judged without its own label."
    return _worded(estimate, about)


def _worded(estimate: Estimate, about: str) -> dict[str, str]:
    metric = METRICS[estimate.metric]
    value, low, high = (shown(estimate.metric, own) for own in (estimate.value, estimate.low, estimate.high))
    return {
        "value": f"{value} right" if metric == "accuracy" else f"{value} by {metric}",
        "range": f"likely {low} to {high}",
        "about": " ".join([about, *glossary(metric, "95% interval")]).strip(),
    }


def _curve(findings: Findings) -> str:
    if len(findings.curve) < 2:
        return ""
    answers = Axis("answers", bounds=(0, max(findings.curve)), whole=True)
    series = {"": (list(findings.curve), list(findings.curve.values()))}
    return lines("The score as answers came", "", series, answers, Axis("score", share=True, bounds=(0, 1))).drawing


def _shares(findings: Findings, coding: Coding, class_sizes: Mapping[str, int]) -> dict[str, str]:
    classes = coding.classes
    if findings.shares is None or findings.shares.keys() != classes.keys():
        largest_first = sorted(classes, key=lambda own: -class_sizes[own])[:CHARTED_CLASSES]
        chart = bars("", "", {classes[own].name: class_sizes[own] for own in largest_first})
        about = "For now, the texts that you have labelled. Shares of the whole file follow."
        return {"chart": chart.drawing, "about": about}
    largest = sorted(findings.shares.items(), key=lambda own: -own[1].share)[:CHARTED_CLASSES]
    chart = ranges("", "", [(classes[own].name, found) for own, found in largest])
    return {"chart": chart.drawing, "about": "Estimated for the whole file. Each line is the likely range."}


def _on_meanings(meanings: Meanings) -> str:
    if meanings.failure:
        return f"The model goes by words alone, so it learns more slowly. {meanings.failure}"
    if not meanings.done:
        return "Loading the encoder, which reads meanings. The first time, it is downloaded."
    if meanings.done < len(meanings.texts):
        return f"The meanings of {meanings.done:,} of {len(meanings.texts):,} texts have been read."
    return ""


def finish_state(desk: Desk) -> dict[str, Any] | None:
    own = desk.finish
    if own is None:
        return None
    described = {"step": own.step, "failure": own.failure, "isOutdated": own.revision != desk.ledger.revision}
    return described | {"results": own.results and _results(own.results)}


def _results(results: Results) -> dict[str, Any]:
    described: dict[str, Any] = {
        "files": [[str(path.resolve()), about] for path, about in results.files.items()],
        "notices": results.notices,
        "hasReport": bool(results.report),
        "commands": list(results.commands.items()),
    }
    if model := results.model:
        untested = {"value": "No score yet", "range": "", "about": " ".join(NO_SCORE)}
        described["score"] = _worded(model.estimate, "") if model.estimate else untested
    if results.counts:
        (counts,) = results.counts.columns.values()
        described["counts"] = as_html([wording.overall_grid(counts, counts.commonest_first()), *wording.basis(counts)])
    return described
