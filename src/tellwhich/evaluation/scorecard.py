"""Every figure about one set of predictions."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tellwhich.base.display import Block, Grid, Shown, percent, shorten
from tellwhich.evaluation.curves import Ranking, Reliability, auc_estimate, rankings
from tellwhich.evaluation.intervals import Estimate, estimate, mean_estimate
from tellwhich.evaluation.metrics import METRICS, Outcome, Tally, commonest_guess, shown
from tellwhich.evaluation.mistakes import confused_pairs

# Each rate, and the counts that it is a share of. If those are all zero, it is shown as a dash and averaged as zero.
RATES = {
    "precision": ("tp", "fp"),
    "recall": ("tp", "fn"),
    "specificity": ("tn", "fp"),
    "false_positive_rate": ("tn", "fp"),
    "f1": ("tp", "fp", "fn"),
}
SHOWN_MATRIX_CLASSES = 12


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
        wanted += ["log-loss"] * (outcome.probabilities is not None)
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

    def to_dict(self) -> dict[str, Any]:
        outcome = self.outcome
        figures: dict[str, Any] = {"rows": len(outcome), "labels": self.classes, "baseline": self.baseline}
        figures |= {name.replace("-", "_"): found.value for name, found in self.headline.items()}
        figures["intervals"] = {
            name.replace("-", "_"): [found.low, found.high] for name, found in self.headline.items()
        }
        figures |= {
            "estimate": asdict(self.headline[self.metric]),
            "per_class": self.per_class,
            "averages": self.averages,
        }
        if outcome.multi_label:
            figures["hamming_loss"] = float((outcome.truth != outcome.predicted).mean())
        else:
            figures["confusion"] = outcome.confusion().tolist()
        if self.reliability:
            figures["calibration_error"] = self.reliability.error()
            figures["calibration"] = {name: values.tolist() for name, values in asdict(self.reliability).items()}
        return figures

    def headline_grid(self) -> Grid:
        rows = []
        for name, found in self.headline.items():
            title = "every label right" if name == "accuracy" and self.outcome.multi_label else found.metric
            as_share = name in METRICS
            value, low, high = (
                shown(name if as_share else "log-loss", n) for n in (found.value, found.low, found.high)
            )
            rows.append([METRICS.get(title, title), value, f"{low} to {high}"])
        if self.outcome.multi_label:
            rows.append(["Hamming loss", f"{(self.outcome.truth != self.outcome.predicted).mean():.4f}", ""])
        if self.reliability:
            rows.append(["calibration error", f"{self.reliability.error():.3f}", ""])
        return Grid(["measure", "value", "95% interval"], rows)

    def class_grid(self) -> Grid:
        ranked = bool(self.rankings)
        rows = []
        for label, own in self.per_class.items():
            rates = [
                percent(own[rate]) if any(own[count] for count in counts) else "-" for rate, counts in RATES.items()
            ]
            auc = "-" if own.get("auc") is None else f"{own['auc']:.3f}"
            rows.append([shorten(label, 40), f"{own['support']:,}", *rates, *([auc] if ranked else [])])
        for name, own in self.averages.items():
            rows.append([f"({name} average)", "", *(percent(own[rate]) for rate in RATES), *[""] * ranked])
        return Grid(
            ["label", "rows", "precision", "recall", "specificity", "false pos.", "F1", *["AUC"] * ranked], rows
        )

    def blocks(self) -> list[Block]:
        guess = (
            f"Always guessing the commonest label scores {shown(self.metric, self.baseline)} {METRICS[self.metric]}."
        )
        blocks: list[Block] = [self.headline_grid(), guess, self.class_grid()]
        if self.outcome.multi_label:
            return blocks
        confusion, names = self.outcome.confusion(), [shorten(label, 14) for label in self.classes]
        if len(names) <= SHOWN_MATRIX_CLASSES:
            rows = [[name, *(f"{count:,}" for count in row)] for name, row in zip(names, confusion, strict=True)]
            return [*blocks, Grid(["true \\ predicted", *names], rows)]
        pairs = [[self.classes[a], self.classes[b], f"{count:,}"] for a, b, count in confused_pairs(confusion, 10)]
        return [*blocks, Grid(["most confused", "with", "rows"], pairs, left=2)]
