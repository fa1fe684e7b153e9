"""What each kind of page says, and in which order: first what a manager needs, and last what a specialist does."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from tellwhich.base.display import quantity
from tellwhich.evaluation.intervals import SIGNIFICANCE
from tellwhich.evaluation.metrics import merit
from tellwhich.evaluation.scorecard import Scorecard
from tellwhich.model.classifier import Model
from tellwhich.model.record import NO_SCORE, RARE_CLASS_NOTE
from tellwhich.report import opening, sections, verdict
from tellwhich.report.advice import Adviser
from tellwhich.report.commands import SOME_DATA, Commands
from tellwhich.report.counts import count_headline, count_sections, named_counts
from tellwhich.report.data_section import data_section, guide_section, names_section, shown_notices
from tellwhich.report.layout import Page, Panel, Section
from tellwhich.report.names import Names
from tellwhich.workflow.counting.result import Counts
from tellwhich.workflow.counting.wording import rows_to_check
from tellwhich.workflow.evaluating import Comparison, Evaluation
from tellwhich.workflow.exploring import Exploration
from tellwhich.workflow.probes import EvaluationFindings, Findings, TrainingFindings, UntestedFindings, Weaknesses

STEPS_PER_COLUMN = 2  # On a page about several label columns.
ONE_MARK_FOR_ALL = (
    "Each figure is for one column alone. A row is marked for review if any column needs it, so fewer whole rows are "
    "automated."
)


def page_about(findings: Exploration | Findings, quoting: bool, commands: Commands) -> Page:
    """Without `quoting`, the page holds no word of any text."""
    if isinstance(findings, Exploration):
        return _exploration_page(findings, quoting, commands)
    if isinstance(findings, TrainingFindings):
        return _training_page(findings, quoting, commands)
    if isinstance(findings, UntestedFindings):
        return _untested_page(findings, quoting, commands)
    if findings.profile is None:
        return _bare_predictions_page(findings.evaluation, commands)
    return _evaluation_page(findings, quoting, commands)


def counts_page(counts: Counts, quoting: bool, commands: Commands) -> Page:
    pages = {}
    remarks = []
    for column, own in counts.columns.items():
        named, names = named_counts(own, quoting)
        parts = [*count_sections(named, names, quoting), names_section(names)]
        pages[column] = Page(counts.name, count_headline(named), parts)
        remarks += names.on_withheld()
    first = next(iter(pages.values()))
    whole = first if len(pages) == 1 else replace(joint_page(pages), headline=first.headline)
    lead = [counts.opening().replace(counts.name, whole.subject), *counts.caveats, *remarks]
    return replace(whole, lead=lead, next_step=_checking_panel(counts, commands))


def _checking_panel(counts: Counts, commands: Commands) -> Panel | None:
    rows = max(rows_to_check(own) or 0 for own in counts.columns.values())
    if not rows:
        return None
    answer = f"For surer shares, check about {rows:,} rows that are drawn at random."
    after = ["The command writes a sheet. Fill in its label column, and count again with it after the other files."]
    if commands.from_python:
        after.append(f"{SOME_DATA} stands for these texts.")
    return opening.next_panel(answer, commands.drawing(rows), " ".join([*after, *opening.on_saving(commands)]))


def joint_page(pages: Mapping[str, Page], remarks: Sequence[str] = ()) -> Page:
    """Return one page with all that the pages about several label columns say."""
    leads, panels, steps, parts = [], [], [], []
    for name, page in pages.items():
        leads += [f"{name}: {sentence}" for sentence in page.lead]
        panels += [replace(own, title=_under(name, own.title)) for own in page.panels]
        steps += [replace(own, title=f"{name}: {own.title}") for own in page.steps[:STEPS_PER_COLUMN]]
        parts += [replace(own, title=_under(name, own.title)) for own in page.sections]
    if panels and len(pages) > 1:
        remarks = [*remarks, ONE_MARK_FOR_ALL]
    first = next(iter(pages.values()))
    return Page(
        data_name=first.data_name,
        headline=". ".join(_under(name, page.headline) for name, page in pages.items()),
        parts=parts,
        lead=[*leads, *remarks],
        terms=[term for page in pages.values() for term in page.terms],
        panels=panels,
        next_step=first.next_step,
        steps=steps,
    )


def _under(column: str, words: str) -> str:
    return f"{column}: {words[0].lower()}{words[1:]}"


def _exploration_page(profile: Exploration, quoting: bool, commands: Commands) -> Page:
    names = Names.of(quoting, profile.class_counts)
    has_labels = bool(profile.class_counts)
    labels = quantity(len(profile.class_counts), "label") if has_labels else "no labels"
    rows = quantity(profile.file_rows, "row")
    headline = f"{rows} with {labels}"
    if profile.file_rows > profile.rows:
        headline = f"{rows}, with {labels} in a random {profile.rows:,} of them"
    remarks = [f"{SOME_DATA} stands for these rows."] if commands.from_python else []
    if not has_labels:
        remarks.append("Put the names of your own classes after --classes.")
    return Page(
        data_name=profile.name,
        headline=headline,
        lead=names.on_withheld(),
        next_step=opening.next_panel("Train a model.", commands.training(has_labels), " ".join(remarks)),
        parts=[data_section(profile, names, quoting), guide_section(profile), names_section(names)],
    )


def _untested_page(findings: UntestedFindings, quoting: bool, commands: Commands) -> Page:
    record = findings.model.record
    names = Names.of(quoting, findings.model.data.class_counts(), findings.profile.class_counts)
    return Page(
        data_name=findings.profile.name,
        headline="No score yet",
        lead=[*NO_SCORE, *names.discreet(record.notes), *names.on_withheld()],
        terms=["confidence"],
        next_step=opening.asking_panel(findings.model, commands),
        parts=[data_section(findings.profile, names, quoting), names_section(names)],
    )


def _training_page(findings: TrainingFindings, quoting: bool, commands: Commands) -> Page:
    model, profile = findings.model, findings.profile
    record = model.record
    names = Names.of(quoting, record.class_counts, profile.class_counts)
    card = names.on_scorecard(findings.scorecard)
    lead = verdict.likely_ranges(card)
    if RARE_CLASS_NOTE in record.notes:
        lead.append(f"{RARE_CLASS_NOTE} One label that is seldom found pulls macro-F1 far down.")
    lead.append(f"Measured on {quantity(record.scored_rows, 'row')}, each by a model that had not seen it.")
    other_scores = record.other_scores()
    late = ["a wider search for giveaways"] if findings.profile_is_late else []
    return Page(
        data_name=profile.name,
        headline=verdict.headline(card),
        lead=[*lead, *other_scores, *names.on_withheld()],
        terms=[*verdict.terms(card), *(["95% interval"] if other_scores else [])],
        panels=[opening.automation_panel(model, names, commands), opening.weakest_panel(card)],
        next_step=opening.using_panel(model, commands),
        steps=Adviser(card, names, commands, model, profile.leaks).after_training(model),
        parts=[
            *_weakness_sections(card, findings.weaknesses, names, quoting, commands),
            replace(data_section(profile, names, quoting), late=late),
            sections.trust(card, model),
            sections.scores(card),
            sections.candidates(record, card.metric, findings.texts_per_second, names),
            sections.learning(findings),
            guide_section(profile),
            names_section(names),
        ],
    )


def _evaluation_page(findings: EvaluationFindings, quoting: bool, commands: Commands) -> Page:
    evaluation, profile, weaknesses = findings.evaluation, findings.profile, findings.weaknesses
    model, other = evaluation.model, evaluation.other_model
    assert model is not None and profile is not None
    trained_rows = [own.record.class_counts for own in (model, other) if own is not None]
    every_label = dict.fromkeys([*model.labels, *evaluation.scorecard.classes], 0)
    names = Names.of(quoting, every_label, profile.class_counts, *trained_rows)
    named = evaluation.renamed(names.of_label)
    remarks = [f"This model {_described(model, commands.model)}.", *replace(named, against=None).verdict()]
    remarks += names.on_withheld()
    comparison = [_comparison_panel(named.against, other, commands)] if named.against and other else []
    data = data_section(profile, names, quoting)
    if weaknesses is None:
        headline = "No score, since these rows are not new"
        return Page(profile.name, headline, [data, names_section(names)], remarks, panels=comparison)

    card = names.on_scorecard(evaluation.scorecard)
    return Page(
        data_name=profile.name,
        headline=verdict.headline(card),
        lead=[*verdict.likely_ranges(card), f"Measured on {quantity(len(card.outcome), 'row')}.", *remarks],
        terms=verdict.terms(card),
        panels=[*comparison, opening.automation_panel(model, names, commands, evaluation), opening.weakest_panel(card)],
        next_step=opening.using_panel(model, commands),
        steps=Adviser(card, names, commands, model, profile.leaks).after_evaluating(),
        parts=[
            *_weakness_sections(card, weaknesses, names, quoting, commands),
            data,
            sections.trust(card, model),
            sections.scores(card),
            names_section(names),
        ],
    )


def _comparison_panel(comparison: Comparison, other: Model, commands: Commands) -> Panel:
    other_file = next(iter(commands.values_of("--against")), None)
    details = [f"The other model {_described(other, other_file)}.", comparison.verdict()]
    difference = comparison.difference
    if difference is None:
        return Panel("Against the other model", "There is no verdict.", details)
    answer = "These rows do not show that either is better."
    if difference.p_value < SIGNIFICANCE:
        answer = "This model is better." if merit(difference.metric, difference.value) > 0 else "The other is better."
    return Panel("Against the other model", answer, details, terms=["p-value"])


def _described(model: Model, file: str | None) -> str:
    trained = f"was trained on {quantity(model.record.rows, 'row')}"
    return f"is {Path(file).name}, which {trained}" if file else trained


def _bare_predictions_page(evaluation: Evaluation, commands: Commands) -> Page:
    """It has no texts to quote."""
    card = evaluation.scorecard
    tally = card.outcome.tally()
    rows_by_label = [
        dict(zip(card.classes, own.astype(int), strict=True)) for own in (tally.support, tally.tp + tally.fp)
    ]
    names = Names.of(False, *rows_by_label)
    card = names.on_scorecard(card)
    data_name = evaluation.data_name
    lead = [
        *verdict.likely_ranges(card),
        f"Measured on {quantity(len(card.outcome), 'row')}.",
        shown_notices(evaluation.notices, data_name, quoting=False),
        *names.on_withheld(),
    ]
    return Page(
        data_name=data_name,
        headline=verdict.headline(card),
        lead=list(filter(None, lead)),
        terms=verdict.terms(card),
        panels=[opening.weakest_panel(card)],
        steps=Adviser(card, names, commands).after_evaluating(),
        parts=[sections.each_label(card), sections.confusions(card, None), sections.scores(card), names_section(names)],
    )


def _weakness_sections(
    card: Scorecard, weaknesses: Weaknesses, names: Names, quoting: bool, commands: Commands
) -> list[Section]:
    return [
        sections.each_label(card),
        sections.confusions(card, weaknesses.predicted if quoting else None, commands.suspects()),
        sections.surest_mistakes(weaknesses.mistakes if quoting else [], names),
        sections.robustness(weaknesses),
    ]
