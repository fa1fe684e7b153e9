"""Putting a page together, and writing it where it harms nothing."""

import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

import numpy as np

from tellwhich.base.deadline import Deadline
from tellwhich.base.display import as_html, quantity
from tellwhich.base.errors import InputError
from tellwhich.base.files import PathLike, replacing, require_writable
from tellwhich.base.progress import status
from tellwhich.data.labels import star_values
from tellwhich.evaluation.scorecard import Scorecard
from tellwhich.features.store import FeatureStore
from tellwhich.model.classifier import Model
from tellwhich.model.explaining import Explanation, explain
from tellwhich.predictors.blend import Blend
from tellwhich.report import advice, examples, sections
from tellwhich.report.sections import Section
from tellwhich.search.run import run_of
from tellwhich.workflow import probes
from tellwhich.workflow.evaluating import Evaluation
from tellwhich.workflow.exploring import Exploration, explore, profile
from tellwhich.workflow.suspecting import PredictedRows

SIGNATURE = b'<meta name="generator" content="tellwhich">'
_OPTION = re.compile(r"(predict )?--[a-z-]+")
PROBE_SECONDS = 6.0
PROFILED_CHARACTERS = 1_000_000


@dataclass
class Page:
    subject: str
    headline: str
    lead: list[str]
    steps: list[tuple[str, str]] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)


def write_report(
    result: Model | Evaluation | Exploration, path: PathLike, *, examples: bool = True, seconds: float = PROBE_SECONDS
) -> None:
    """Write one HTML file about a model fresh from `train`, or the result of `evaluate` or `explore`.

    With `examples` it quotes texts, and only its owner can read it. Its experiments stop after about `seconds`.
    """
    import jinja2
    from markupsafe import Markup, escape

    require_page_place(path, [])
    status("Writing the report")
    deadline = Deadline.after(min(seconds, PROBE_SECONDS))
    if isinstance(result, Exploration):
        labels = quantity(len(result.class_counts), "label")
        page = Page(
            result.name,
            f"{quantity(result.rows, 'row')} with {labels}",
            [],
            [],
            [sections.data_profile(result, examples)],
        )
    elif isinstance(result, Model):
        page = _of_training(result, examples, deadline)
    else:
        page = _of_evaluation(result, examples, deadline)
    loader = jinja2.PackageLoader("tellwhich", "report")
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["options"] = lambda text: Markup(_OPTION.sub(r"<code>\g<0></code>", str(escape(text))))
    environment.filters["blocks"] = lambda blocks: Markup(as_html(blocks))
    page.subject = Path(page.subject).name
    page.sections = [s for s in page.sections if s.blocks or s.charts or s.matrix or s.mistakes or s.folded]
    with replacing(path, private=examples) as scratch:
        scratch.write_bytes(
            environment.get_template("page.html").render(page=page, quoting=examples).encode(errors="replace")
        )


def _of_training(model: Model, quoting: bool, deadline: Deadline) -> Page:
    run, record = run_of(model, "Report on the result of evaluate instead."), model.record
    data, blended = run.data, run.blended
    rows, outcome = blended.evidence
    judged = PredictedRows(data, rows, outcome, model.labels)
    card = Scorecard(outcome, model.labels, star_values(model.labels), blended.metric)
    found = profile(
        data,
        run.copies,
        run.job.relations.originals,
        PROFILED_CHARACTERS // (1 if deadline.seconds_left > 3 else 4),
    )
    curve = probes.learning_curve(run) if deadline.seconds_left > 1.5 else {}
    speeds = [
        probes.texts_per_second(e.predictor, data.inputs) if deadline.seconds_left > 1 else None for e in run.entries
    ]
    # The first fold's rows are new to the first fold's model.
    unseen = rows[run.folds.of_row[rows] == 0]

    def blend_for(row: int) -> Blend | None:
        return run.without(run.folds.of_row[row])

    headline, reach = advice.verdict(model.estimate, record.baseline)
    lead = [reach, f"Measured on {quantity(record.scored_rows, 'row')}, each by a model that had not seen it."]
    lead += [f"Trained on the older rows alone, it scores {record.newest} on the newest fifth."] * bool(record.newest)
    steps = advice.what_would_help(outcome, model.labels, curve, found.leaks)
    failures = _failures(card, judged, blend_for, unseen, run.job.targets.labels[unseen], quoting, deadline)
    ending = [sections.learning(record, curve), sections.data_profile(found, quoting)]
    return Page(
        data.account.name,
        headline,
        lead,
        steps,
        [sections.candidates(record, blended.metric, speeds), *failures, *ending],
    )


def _of_evaluation(result: Evaluation, quoting: bool, deadline: Deadline) -> Page:
    card, judged, model = result.scorecard, result.scored, result.model
    if result.estimate is None:
        assert judged is not None
        profiled = sections.data_profile(explore(judged.data), quoting)
        return Page(
            judged.data.account.name, "No score, since these rows are not new", result.verdict(), [], [profiled]
        )
    headline, reach = advice.verdict(result.estimate, card.baseline)
    lead = [reach, f"Measured on {quantity(len(card.outcome), 'row')}.", *result.verdict()]
    if judged is None or model is None:
        steps = advice.what_would_help(card.outcome, card.classes, {}, leaks=False)
        return Page("predictions", headline, lead, steps, [sections.scores(card), _confusions(card, None)])
    data = judged.data.cleaned(model.clean)
    judged, found = replace(judged, data=data), explore(data)
    truth = card.outcome.truth[:, : len(model.labels)] if card.outcome.multi_label else card.outcome.truth
    failures = _failures(card, judged, lambda _: model.blend, judged.rows, truth, quoting, deadline)
    steps = advice.what_would_help(card.outcome, card.classes, {}, found.leaks)
    return Page(data.account.name, headline, lead, steps, [*failures, sections.data_profile(found, quoting)])


def _confusions(card: Scorecard, judged: PredictedRows | None) -> Section:
    if card.outcome.multi_label:
        return Section("")
    matrix = examples.confusion_matrix(card.outcome.confusion(), card.classes, judged)
    which = f"These are the {len(matrix.labels)} most confused of {len(card.classes):,} labels. " * matrix.partial
    opening = " Choose a number to see its texts." * bool(judged)
    return Section(
        "What is taken for what",
        [f"{which}Each row is a true label, and each column a prediction.{opening}"],
        matrix=matrix,
    )


def _failures(
    card: Scorecard,
    judged: PredictedRows,
    blend_for: Callable[[int], Blend | None],
    unseen: np.ndarray,
    truth: np.ndarray,
    quoting: bool,
    deadline: Deadline,
) -> list[Section]:
    """`blend_for` gives a model that has not seen a row; all of the `unseen` rows have the same one."""
    inputs, mistakes = judged.data.inputs, Section("Its surest mistakes")

    def explained(row: int, predicted: np.ndarray) -> Explanation | None:
        blend = blend_for(row)
        if blend is None:
            return None
        outputs = len(blend.recipe.rule.offsets)
        return explain(blend, inputs.take([row]), predicted[:outputs] if predicted.ndim else predicted)

    if quoting:
        mistakes.mistakes = examples.surest_mistakes(judged, explained, Deadline.after(deadline.seconds_left / 2))
    typos: tuple[dict[float, float], int] = ({}, 0)
    if len(unseen) and (blend := blend_for(int(unseen[0]))):
        decide = blend.recipe.rule.decide
        typos = probes.accuracy_under_typos(
            lambda part: decide(blend.logits(FeatureStore(part))), inputs.take(unseen), truth, deadline
        )
    by_length = probes.accuracy_by_length(inputs.take(judged.rows).joined(), card.outcome.right())
    confusions = _confusions(card, judged if quoting else None)
    return [sections.scores(card), confusions, mistakes, sections.trust(card), sections.robustness(by_length, *typos)]


def _is_ours(path: Path) -> bool:
    if not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return SIGNATURE in file.read(400)


def require_page_place(path: PathLike | None, inputs: Iterable[PathLike | None]) -> None:
    if path is not None:
        require_writable(path, inputs)
        if Path(path).exists() and not _is_ours(Path(path)):
            raise InputError(f"{path} exists, and is not a page that tellwhich wrote.", "Choose another name.")


def free_page(wanted: Path, inputs: Iterable[PathLike]) -> Path:
    """Return `wanted` or, if something else is there, the first free name like it."""
    names = (wanted if number == 1 else wanted.with_stem(f"{wanted.stem}-{number}") for number in count(1))
    given = [Path(name).resolve() for name in inputs]
    return next(path for path in names if not path.exists() or (_is_ours(path) and path.resolve() not in given))
