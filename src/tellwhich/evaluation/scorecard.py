"""Every figure about one set of predictions."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tellwhich.base.display import LABEL_CHARACTERS, Block, Grid, Shown, percent, short_names
from tellwhich.evaluation.curves import Ranking, Reliability, auc_estimate, rankings
from tellwhich.evaluation.intervals import Estimate, estimate, mean_estimate
from tellwhich.evaluation.metrics import METRICS, Outcome, Tally, commonest_guess, shown
from tellwhich.evaluation.mistakes import confused_pairs
from tellwhich.evaluation.plain_terms import MEANINGS, each_meaning_once, explained

# Each rate, and the counts that it is a share of. If those are all zero, it is shown as a dash and averaged as zero.
RATES = {
    "precision": ("tp", "fp"),
    "recall": ("tp", "fn"),
    "specificity": ("tn", "fp"),
    "false_positive_rate": ("tn", "fp"),
    "f1": ("tp", "fp", "fn"),
}
SHOWN_MATRIX_CLASSES = 12  # With more, the most confused pairs are shown in place of the matrix.
SHOWN_PAIRS = 10
MATRIX_LABEL_CHARACTERS = 14  # There, each label also heads a column.


@dataclass(frozen=True, repr=False)
class Scorecard(Shown):
    outcome: Outcome
    classes: list[str]
    stars: list[float] | None  # Each class as a number, where the classes are a rating scale.
    metric: str

    @cached_property
    def headline(self) -> dict[str, Estimate]:
        outcome = self.outcome
        wanted = [self.metric, "accuracy", "macro-f1", "micro-f1" if outcome.multi_label else "balanced-accuracy"]
        if outcome.probabilities is not None:
            wanted.append("log-loss")
        found = {metric: estimate(metric, outcome) for metric in dict.fromkeys(wanted)}
        if outcome.probabilities is not None and (auc := auc_estimate(outcome)):
            found["auc"] = auc
        if self.stars and not outcome.multi_label:
            errors = np.abs(np.take(self.stars, outcome.truth) - np.take(self.stars, outcome.predicted))
            found["mean-absolute-error"] = mean_estimate("mean absolute error", errors, outcome)
        return found

    @cached_property
    def baseline(self) -> float:
        return commonest_guess(self.outcome.truth, self.outcome.classes).measure(self.metric)

    @cached_property
    def rankings(self) -> list[Ranking]:
        return [] if self.outcome.probabilities is None else rankings(self.outcome)

    @cached_property
    def reliability(self) -> Reliability | None:
        return None if self.outcome.probabilities is None else Reliability.of(self.outcome)

    @cached_property
    def per_class(self) -> dict[str, dict[str, Any]]:
        tally = self.outcome.tally()
        rates = {rate: getattr(tally, rate).tolist() for rate in RATES}
        counts = {name: getattr(tally, name).astype(int).tolist() for name in ("support", "tp", "fp", "fn", "tn")}
        if self.rankings:
            rates["auc"] = [ranking.auc() for ranking in self.rankings]
            rates["average_precision"] = [ranking.average_precision() for ranking in self.rankings]
        columns = rates | counts
        return {
            label: {name: values[place] for name, values in columns.items()} for place, label in enumerate(self.classes)
        }

    @cached_property
    def averages(self) -> dict[str, dict[str, float]]:
        def mean(tally: Tally, weights: np.ndarray) -> dict[str, float]:
            return {rate: float(getattr(tally, rate) @ weights / max(1, weights.sum())) for rate in RATES}

        tally = self.outcome.tally()
        return {
            "macro": mean(tally, self.outcome.averaged_over(tally)),
            "weighted": mean(tally, tally.support),
            "micro": mean(tally.pooled(), np.ones(1)),
        }

    @property
    def hamming_loss(self) -> float:
        return float((self.outcome.truth != self.outcome.predicted).mean())

    def to_dict(self) -> dict[str, Any]:
        outcome = self.outcome
        headline = {name.replace("-", "_"): found for name, found in self.headline.items()}
        figures: dict[str, Any] = {
            "rows": len(outcome),
            "labels": self.classes,
            "baseline": self.baseline,
            **{name: found.value for name, found in headline.items()},
            "intervals": {name: [found.low, found.high] for name, found in headline.items()},
            "estimate": asdict(self.headline[self.metric]),
            "per_class": self.per_class,
            "averages": self.averages,
        }
        if outcome.multi_label:
            figures["hamming_loss"] = self.hamming_loss
        else:
            figures["confusion"] = outcome.confusion().tolist()
        if self.reliability:
            figures["calibration_error"] = self.reliability.error()
            figures["calibration"] = {name: values.tolist() for name, values in asdict(self.reliability).items()}
        return figures

    def headline_grid(self) -> Grid:
        rows = []
        for name, found in self.headline.items():
            title = METRICS.get(found.metric, found.metric)
            if name == "accuracy" and self.outcome.multi_label:
                title = "every label right"
            value, low, high = (_figure(name, number) for number in (found.value, found.low, found.high))
            rows.append([title, value, f"{low} to {high}"])
        if self.outcome.multi_label:
            rows.append(["Hamming loss", f"{self.hamming_loss:.4f}", ""])
        if self.reliability:
            rows.append(["calibration error", f"{self.reliability.error():.3f}", ""])
        return Grid(["measure", "value", "95% interval"], rows)

    def class_grid(self) -> Grid:
        header = ["label", "rows", "precision", "recall", "specificity", "false pos.", "F1"]
        if self.rankings:
            header.append("AUC")
        rows, names = [], short_names(self.classes, LABEL_CHARACTERS)
        for label, figures in self.per_class.items():
            row = [names[label], f"{figures['support']:,}"]
            row += [_rate_cell(rate, figures) for rate in RATES]
            if self.rankings:
                row.append("-" if figures["auc"] is None else f"{figures['auc']:.3f}")
            rows.append(row)
        for name, rates in self.averages.items():
            row = [f"({name} average)", "", *(percent(rates[rate]) for rate in RATES)]
            if self.rankings:
                row.append("")
            rows.append(row)
        return Grid(header, rows)

    def _confusion_grid(self) -> Grid:
        confusion = self.outcome.confusion()
        if len(self.classes) > SHOWN_MATRIX_CLASSES:
            pairs = confused_pairs(confusion, SHOWN_PAIRS)
            rows = [[self.classes[first], self.classes[second], f"{count:,}"] for first, second, count in pairs]
            return Grid(["most confused", "with", "rows"], rows, left=2)
        names = list(short_names(self.classes, MATRIX_LABEL_CHARACTERS).values())
        rows = [[name, *(f"{count:,}" for count in counts)] for name, counts in zip(names, confusion, strict=True)]
        return Grid(["true \\ predicted", *names], rows)

    def blocks(self) -> list[Block]:
        baseline = shown(self.metric, self.baseline)
        guess = f"Always guessing the commonest label scores {baseline} {METRICS[self.metric]}."
        headline, by_class = self.headline_grid(), self.class_grid()
        measures = [measure for measure, *_ in headline.rows]
        blocks: list[Block] = [
            headline,
            guess,
            "",
            *_meanings_among([*measures, *headline.head]),
            by_class,
            *_meanings_among(by_class.head),
            explained("averages"),
        ]
        if not self.outcome.multi_label:
            blocks.append(self._confusion_grid())
        return each_meaning_once(blocks)


def _meanings_among(headings: Sequence[str]) -> list[str]:
    return [explained(heading) for heading in headings if heading in MEANINGS]


def _figure(name: str, value: float) -> str:
    """AUC and the mean absolute error are not among the metrics, and are shown as plain numbers."""
    return shown(name, value) if name in METRICS else f"{value:.3f}"


def _rate_cell(rate: str, figures: dict[str, Any]) -> str:
    defined = any(figures[count] for count in RATES[rate])
    return percent(figures[rate]) if defined else "-"
