"""The parts of a page, each built from results that are already measured."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from tellwhich.base.display import Block, Grid, megabytes, shorten
from tellwhich.evaluation.curves import Ranking
from tellwhich.evaluation.metrics import METRICS, shown
from tellwhich.evaluation.scorecard import Scorecard
from tellwhich.model.record import Record
from tellwhich.report.charts import Axis, Chart, bars, lines
from tellwhich.report.examples import Matrix, Mistake
from tellwhich.workflow.exploring import Exploration

OWN_CURVES = 6  # With more classes, their curves are pooled into one.
FOLDED_ROWS = 16


@dataclass
class Section:
    title: str
    blocks: list[Block] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)
    folded: tuple[str, Grid] | None = None  # A long table behind a summary line.
    matrix: Matrix | None = None
    mistakes: Sequence[Mistake] = ()

    def with_table(self, name: str, grid: Grid) -> "Section":
        if len(grid.rows) > FOLDED_ROWS:
            self.folded = (name, grid)
        else:
            self.blocks.append(grid)
        return self


def candidates(record: Record, metric: str, speeds: list[float | None]) -> Section:
    rows = [
        [
            c.name,
            c.outcome,
            shown(metric, c.score),
            f"{c.seconds:.1f} s",
            f"{float(f'{speed:.2g}'):,.0f}" if speed else "-",
            megabytes(c.size_bytes),
        ]
        for c, speed in zip(record.candidates, speeds, strict=False)
        if c.score is not None
    ]
    head = ["candidate", "outcome", METRICS[metric], "training", "texts a second", "size"]
    return Section(
        "Candidates", ["Each was scored on rows that it had not seen.", Grid(head, rows, left=2), *record.notes]
    )


def scores(card: Scorecard) -> Section:
    return Section("Scores", [card.headline_grid()]).with_table(f"All {len(card.classes):,} labels", card.class_grid())


def _share(title: str) -> Axis:
    return Axis(title, share=True, bounds=(0, 1))


def trust(card: Scorecard) -> Section:
    outcome, reliability = card.outcome, card.reliability
    assert outcome.probabilities is not None and reliability is not None
    ranked = {shorten(label, 24): own for label, own in zip(card.classes, card.rankings, strict=True) if own.defined}
    if len(ranked) > OWN_CURVES:
        step = outcome.probabilities.size // 500_000 + 1
        ranked = {"all labels": Ranking.of(outcome.members()[::step].ravel(), outcome.probabilities[::step].ravel())}
    order = np.argsort(-outcome.confidence(), kind="stable")
    kept = np.arange(1, len(order) + 1)
    start = len(order) // 20
    automated = {"": ((kept / len(order))[start:], (np.cumsum(outcome.right()[order]) / kept)[start:])}
    solid = reliability.rows >= min(5, reliability.rows.max())
    charts = [
        lines(
            "Automating the sure cases",
            "Accept the surest rows and review the rest: predict --precision does this.",
            automated,
            _share("share of rows accepted"),
            Axis("right among them", share=True),
        ),
        lines(
            "Calibration",
            f"On the dashed line, confidence means what it says. Mean gap: {100 * reliability.error():.1f} points.",
            {"": (reliability.confidence[solid], reliability.right[solid])},
            _share("stated probability"),
            _share("how often it was so"),
            diagonal=True,
        ),
    ]
    if ranked:
        rocs, precisions = (
            {name: curve(own) for name, own in ranked.items()} for curve in (Ranking.roc, Ranking.precision_recall)
        )
        charts += [
            lines(
                "ROC",
                "Each label against the rest. The dashed line is chance.",
                rocs,
                _share("false positive rate"),
                _share("recall"),
                diagonal=True,
            ),
            lines(
                "Precision and recall",
                "What finding more of a label costs in false alarms.",
                precisions,
                _share("recall"),
                _share("precision"),
            ),
        ]
    return Section("How far to trust a prediction", charts=charts)


def robustness(by_length: dict[str, float], typos: dict[float, float], typo_rows: int) -> Section:
    charts = [bars("Accuracy by length", "Texts in groups of about equal number.", by_length, share=True)]
    if typo_rows >= 10:
        named = {f"typos in {rate:.0%} of words" if rate else "as written": value for rate, value in typos.items()}
        charts.append(
            bars(
                "Accuracy under typos",
                f"The same {typo_rows:,} unseen texts, with letters dropped, doubled or swapped.",
                named,
                share=True,
            )
        )
    return Section("Where it weakens", charts=charts)


def learning(record: Record, curve: dict[int, float]) -> Section:
    charts = []
    if len(curve) > 1:
        caption = "A quick linear model, standing in for the blend, on more and more of the rows."
        charts.append(
            lines(
                "Learning curve",
                caption,
                {"": (list(curve), list(curve.values()))},
                Axis("training rows", bounds=(0, max(curve))),
                Axis("held-out score", share=True),
            )
        )
    curved = [candidate for candidate in record.candidates if candidate.curves]
    for candidate in [c for c in curved if "validation_loss" in c.curves] or curved[:1]:
        for measure in ("loss", "accuracy"):
            series = {
                name: (np.arange(1, len(values) + 1), values)
                for name, key in (("training", measure), ("validation", f"validation_{measure}"))
                if (values := candidate.curves.get(key))
            }
            charts.append(
                lines(
                    f"{measure.capitalize()} per epoch",
                    candidate.name,
                    series,
                    Axis("epoch", whole=True),
                    Axis(measure, share=measure == "accuracy"),
                )
            )
    return Section("How it learned", charts=charts + _top_k(record.trials))


def _top_k(trials: Sequence[dict[str, Any]]) -> list[Chart]:
    charts = []
    for family in dict.fromkeys(trial["family"] for trial in trials):
        swept = [t for t in trials if t["family"] == family and t["top_k"] is not None and t["score"] is not None]
        points = sorted((trial["top_k"], trial["score"]) for trial in swept if trial["top_k"])
        if len(points) > 1:
            metric = swept[0]["metric"]
            whole = "".join(f" Keeping them all scores {shown(metric, t['score'])}." for t in swept if not t["top_k"])
            series: Any = {"": tuple(zip(*points, strict=True))}
            y = Axis(METRICS[metric], share=metric != "log-loss")
            charts.append(
                lines(
                    "Score against top-K", f"{family}, while tuning.{whole}", series, Axis("n-grams kept", log=True), y
                )
            )
    return charts


def data_profile(found: Exploration, quoting: bool) -> Section:
    charts = [bars("Lengths", "The number of texts with so many words.", found.length_counts)]
    if quoting and found.commonest:
        charts.append(bars("Commonest n-grams", "The number of texts that hold each.", found.commonest))
    # Notices can quote a file's title row.
    notices = [notice.replace(found.name, Path(found.name).name) for notice in found.notices]
    blocks: list[Block] = [
        " ".join(notices if quoting else notices[:1]),
        *found.overview(),
        *found.warnings(quoting),
    ]
    grid = found.class_grid(len(found.class_counts), quoting)
    return Section("The data", blocks, charts).with_table(f"All {len(grid.rows):,} labels", grid)
