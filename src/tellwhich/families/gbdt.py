"""Gradient-boosted trees, grown by XGBoost."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from tellwhich.base.errors import require_extra
from tellwhich.base.settings import require_within
from tellwhich.base.threads import thread_count
from tellwhich.data.targets import Targets
from tellwhich.families.ngram import NgramFamily, NgramLearner
from tellwhich.families.protocol import NO_ROWS, Curves, Fit, Job, Learner
from tellwhich.families.stopping import Schedule, Stopping
from tellwhich.predictors.trees import LEAF, Trees, with_side


@dataclass(frozen=True)
class Gbdt(NgramFamily):
    name = "gbdt"
    slow = True
    top_k: int = 3000
    min_count: int = 2
    counted: bool = True
    rounds: int = 600
    depth: int = 5
    learning_rate: float = 0.15
    patience: int = 30

    def __post_init__(self) -> None:
        super().__post_init__()
        require_within(self, rounds=(1, 1e5), depth=(1, 20), learning_rate=(1e-4, 1))

    def learner(self, job: Job) -> Learner:
        require_extra("gbdt", "xgboost")
        return GbdtLearner(self, job)

    def space(self, trial: Any) -> dict[str, Any]:
        return {
            "top_k": trial.suggest_categorical("top_k", [1000, 3000, 10_000]),
            "depth": trial.suggest_int("depth", 2, 9),
            "learning_rate": trial.suggest_float("learning_rate", 0.03, 0.4, log=True),
        }


class GbdtLearner(NgramLearner):
    threads = 1
    family: Gbdt

    def __init__(self, family: Gbdt, job: Job) -> None:
        super().__init__(family, job)
        self.stopping = Stopping(job, family.rounds)

    def fit(self, train: np.ndarray, scored: np.ndarray) -> Fit:
        return self._fit(self.stopping.schedule(train), scored)

    def final_fit(self, train: np.ndarray) -> Fit:
        return self._fit(self.stopping.final_schedule(train), NO_ROWS)

    def _fit(self, schedule: Schedule, scored: np.ndarray) -> Fit:
        vocabulary, ngram_matrix = self.selected(schedule.train)
        spare_column = np.zeros(len(self.job))  # So that there is a column even where no n-gram is kept.
        matrix = with_side(ngram_matrix, np.column_stack([self.side_matrix, spare_column]))
        booster, curves = self._boosted(matrix, schedule)
        roots, nodes, values = _arrays(booster)
        trees = Trees(vocabulary, self.side, roots, nodes, values, bias=np.zeros(self.job.outputs))
        return Fit(trees, trees.apply(matrix[scored]), curves)

    def _boosted(self, matrix: Any, schedule: Schedule) -> tuple[Any, Curves]:
        """Return XGBoost's booster, cut back to its best round if it stopped early, and the curves of all rounds."""
        import xgboost

        job = self.job

        class Punctual(xgboost.callback.TrainingCallback):
            def after_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
                job.deadline.check()
                return False

        training = _as_dmatrix(matrix, job.targets, schedule.train)
        watched = [(training, "training")]
        if len(schedule.validation):
            watched.append((_as_dmatrix(matrix, job.targets, schedule.validation), "validation"))
        stops_early = len(schedule.validation) > 0 and self.family.patience > 0
        history: dict[str, dict[str, list[float]]] = {}
        booster = xgboost.train(
            self._parameters(),
            training,
            schedule.epochs,
            evals=watched,
            evals_result=history,
            early_stopping_rounds=self.family.patience if stops_early else None,
            callbacks=[Punctual()],
            verbose_eval=False,
        )
        if stops_early:
            booster = booster[: booster.best_iteration + 1]
            self.stopping.found(booster.num_boosted_rounds())
        return booster, _curves(history)

    def _parameters(self) -> dict[str, Any]:
        job = self.job
        # The loss is the last metric, which is the one that XGBoost stops by.
        if job.softmax:
            objective = {"objective": "multi:softprob", "num_class": job.outputs, "eval_metric": ["merror", "mlogloss"]}
        else:
            objective = {"objective": "binary:logistic", "eval_metric": ["error", "logloss"]}
        return {
            **objective,
            "base_score": 0.5,  # Even odds, so that the trees need no bias.
            "max_depth": self.family.depth,
            "eta": self.family.learning_rate,
            "colsample_bytree": 0.3,
            "min_child_weight": 0.3,
            "max_bin": 32,
            "seed": job.seed,
            "nthread": thread_count(),
        }


def _curves(history: dict[str, dict[str, list[float]]]) -> Curves:
    curves: Curves = {}
    for part, metrics in history.items():
        prefix = "validation_" if part == "validation" else ""
        errors, losses = metrics.values()
        curves[f"{prefix}loss"] = list(losses)
        curves[f"{prefix}accuracy"] = [1 - error for error in errors]
    return curves


def _as_dmatrix(matrix: Any, targets: Targets, rows: np.ndarray) -> Any:
    """XGBoost takes one class for a row, so a row that is spread over several goes in once for each, with its share."""
    import xgboost

    values = targets.values[rows]
    weights = targets.weights[rows]
    if not targets.softmax:
        return xgboost.DMatrix(matrix[rows], values.astype(float), weight=weights)
    places, classes = np.nonzero(values)
    return xgboost.DMatrix(matrix[rows[places]], classes, weight=weights[places] * values[places, classes])


def _arrays(booster: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the roots, nodes and values of `Trees`, read from XGBoost's documented JSON model."""
    model = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]
    roots, nodes, values = [], [], []
    first = 0  # The place of this tree's first node among those of all trees.
    for tree, output in zip(model["trees"], model["tree_info"], strict=True):
        left = np.array(tree["left_children"])
        right = np.array(tree["right_children"])
        feature = np.where(left < 0, LEAF, tree["split_indices"])
        absent = np.where(tree["default_left"], left, right)
        nodes.append(np.column_stack([feature, first + left, first + right, first + absent]))
        values += tree["split_conditions"]
        roots.append((first, output))
        first += len(left)
    return np.array(roots, np.int32), np.vstack(nodes).astype(np.int32), np.array(values, np.float32)
