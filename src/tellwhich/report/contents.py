"""What each kind of page says, and in which order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tellwhich.base.display import quantity
from tellwhich.evaluation.scorecard import Scorecard
from tellwhich.model.record import NO_SCORE
from tellwhich.report import advice, sections
from tellwhich.report.advice import Step
from tellwhich.report.counts import count_headline, count_sections
from tellwhich.report.sections import Section
from tellwhich.workflow.counting.result import Counts
from tellwhich.workflow.evaluating import Evaluation
from tellwhich.workflow.exploring import Exploration
from tellwhich.workflow.probes import Findings, TrainingFindings, UntestedFindings, Weaknesses


@dataclass(frozen=True)
class Page:
    data_name: str
    headline: str
    parts: Sequence[Section]
    lead: Sequence[str] = ()
    steps: Sequence[Step] = ()
    quotes: bool = True  # Whether it has texts to quote, where that is allowed.

    @property
    def subject(self) -> str:
        """The data's name, without its folders."""
        return Path(self.data_name).name

    @property
    def sections(self) -> list[Section]:
        """The parts that have anything to show."""
        return [section for section in self.parts if not section.empty]


def page_about(findings: Exploration | Findings, quoting: bool) -> Page:
    """Without `quoting`, the page holds no word of any text."""
    if isinstance(findings, Exploration):
        return _exploration_page(findings, quoting)
    if isinstance(findings, TrainingFindings):
        return _training_page(findings, quoting)
    if isinstance(findings, UntestedFindings):
        return _untested_page(findings, quoting)
    if findings.profile is None:
        return _bare_predictions_page(findings.evaluation)
    if findings.weaknesses is None:
        return _withheld_score_page(findings.evaluation, findings.profile, quoting)
    return _evaluation_page(findings.evaluation, findings.profile, findings.weaknesses, quoting)


def counts_page(counts: Counts, quoting: bool) -> Page:
    pages = {
        name: Page(counts.name, count_headline(own), count_sections(own, quoting))
        for name, own in counts.columns.items()
    }
    first = next(iter(pages.values()))
    whole = first if len(pages) == 1 else replace(joint_page(pages), headline=first.headline)
    opening = counts.opening().replace(counts.name, whole.subject)
    lead = [opening, *counts.caveats]
    return replace(whole, lead=lead, quotes=quoting and any(own.drift for own in counts.columns.values()))


def joint_page(pages: Mapping[str, Page], lead: Sequence[str] = ()) -> Page:
    """Return one page with all that the pages about several label columns say."""
    parts = []
    for name, page in pages.items():
        if page.lead:
            parts.append(Section(name, [f"{page.headline}.", *page.lead]))
        parts += [replace(own, title=f"{name}: {own.title[0].lower()}{own.title[1:]}") for own in page.sections]
    steps = [replace(step, title=f"{name}: {step.title}") for name, page in pages.items() for step in page.steps[:2]]
    verdicts = [f"{name}: {page.headline[0].lower()}{page.headline[1:]}" for name, page in pages.items()]
    return Page(next(iter(pages.values())).data_name, ". ".join(verdicts), parts, lead, steps)


def _exploration_page(profile: Exploration, quoting: bool) -> Page:
    labels = quantity(len(profile.class_counts), "label") if profile.class_counts else "no labels"
    return Page(
        data_name=profile.name,
        headline=f"{quantity(profile.rows, 'row')} with {labels}",
        parts=[sections.data_profile(profile, quoting)],
    )


def _untested_page(findings: UntestedFindings, quoting: bool) -> Page:
    return Page(
        data_name=findings.profile.name,
        headline="No score yet",
        lead=[*NO_SCORE, *findings.record.notes],
        steps=[advice.check_random_rows()],
        parts=[sections.data_profile(findings.profile, quoting)],
    )


def _training_page(findings: TrainingFindings, quoting: bool) -> Page:
    record = findings.record
    card = findings.scorecard
    assert record.baseline is not None
    lead = [
        advice.likely_range(findings.estimate, record.baseline),
        f"Measured on {quantity(record.scored_rows, 'row')}, each by a model that had not seen it.",
        *record.other_scores(),
    ]
    return Page(
        data_name=findings.profile.name,
        headline=advice.headline(findings.estimate, record.baseline),
        lead=lead,
        steps=advice.what_would_help(card.outcome, card.classes, findings.learning_curve, findings.profile.leaks),
        parts=[
            sections.candidates(record, card.metric, findings.texts_per_second),
            *_performance_sections(card, findings.weaknesses, quoting),
            sections.learning(record, findings.learning_curve),
            sections.data_profile(findings.profile, quoting),
        ],
    )


def _evaluation_page(evaluation: Evaluation, profile: Exploration, weaknesses: Weaknesses, quoting: bool) -> Page:
    parts = [*_performance_sections(evaluation.scorecard, weaknesses, quoting), sections.data_profile(profile, quoting)]
    return _scored_page(profile.name, evaluation, parts, leaks=profile.leaks)


def _bare_predictions_page(evaluation: Evaluation) -> Page:
    card = evaluation.scorecard
    parts = [sections.scores(card), sections.confusions(card, quoted=None)]
    return _scored_page("predictions", evaluation, parts, leaks=False)


def _withheld_score_page(evaluation: Evaluation, profile: Exploration, quoting: bool) -> Page:
    return Page(
        data_name=profile.name,
        headline="No score, since these rows are not new",
        lead=evaluation.verdict(),
        parts=[sections.data_profile(profile, quoting)],
    )


def _scored_page(data_name: str, evaluation: Evaluation, parts: list[Section], leaks: bool) -> Page:
    card = evaluation.scorecard
    estimate = evaluation.estimate
    assert estimate is not None
    return Page(
        data_name=data_name,
        headline=advice.headline(estimate, card.baseline),
        lead=[
            advice.likely_range(estimate, card.baseline),
            f"Measured on {quantity(len(card.outcome), 'row')}.",
            *evaluation.verdict(),
        ],
        steps=advice.what_would_help(card.outcome, card.classes, learning_curve={}, leaks=leaks),
        parts=parts,
    )


def _performance_sections(card: Scorecard, weaknesses: Weaknesses, quoting: bool) -> list[Section]:
    return [
        sections.scores(card),
        sections.confusions(card, quoted=weaknesses.predicted if quoting else None),
        sections.surest_mistakes(weaknesses.mistakes if quoting else []),
        sections.trust(card),
        sections.robustness(weaknesses.length_bands, weaknesses.typos),
    ]
