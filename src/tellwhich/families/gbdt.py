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
from tellwhich.families.protocol import Curves, Fit, Job, Learner
from tellwhich.families.stopping import Stopping
from tellwhich.predictors.trees import Trees, with_side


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
        import xgboost

        job, family = self.job, self.family
        train, validation, rounds = self.stopping.split(train, scored)
        vocabulary, matrix = self.selected(train)
        matrix = with_side(matrix, np.column_stack([self.side_matrix, np.zeros(len(job))]))
        several = job.softmax
        settings = {
            **(
                {"objective": "multi:softprob", "num_class": job.outputs}
                if several
                else {"objective": "binary:logistic"}
            ),
            "eval_metric": ["merror", "mlogloss"] if several else ["error", "logloss"],
            "base_score": 0.5,
            "max_depth": family.depth,
            "eta": family.learning_rate,
            "colsample_bytree": 0.3,
            "min_child_weight": 0.3,
            "max_bin": 32,
            "seed": job.seed,
            "nthread": thread_count(),
        }

        class Punctual(xgboost.callback.TrainingCallback):
            def after_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
                job.deadline.check()
                return False

        parts = {"": train, "validation_": validation}
        watched = [(_as_dmatrix(matrix, job.targets, rows), f"{n}rows") for n, rows in parts.items() if len(rows)]
        history: dict[str, Any] = {}
        patience = family.patience if len(validation) and family.patience else None
        options = {"evals_result": history, "early_stopping_rounds": patience, "verbose_eval": False}
        booster = xgboost.train(settings, watched[0][0], rounds, evals=watched, callbacks=[Punctual()], **options)
        if patience:
            booster = booster[: booster.best_iteration + 1]
            self.stopping.found(booster.num_boosted_rounds())
        curves: Curves = {}
        for name, logged in history.items():
            errors, losses = logged.values()
            prefix = name.removesuffix("rows")
            curves |= {f"{prefix}loss": list(losses), f"{prefix}accuracy": [1 - error for error in errors]}
        trees = Trees(vocabulary, self.side, *_arrays(booster), np.zeros(job.outputs))
        return Fit(trees, trees.apply(matrix[scored]), curves)


def _as_dmatrix(matrix: Any, targets: Targets, rows: np.ndarray) -> Any:
    """XGBoost takes one class for a row, so a row that is spread over several goes in once for each, with its share."""
    import xgboost

    values, weights = targets.values[rows], targets.weights[rows]
    if not targets.softmax:
        return xgboost.DMatrix(matrix[rows], values.astype(float), weight=weights)
    places, classes = np.nonzero(values)
    return xgboost.DMatrix(matrix[rows[places]], classes, weight=weights[places] * values[places, classes])


def _arrays(booster: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Read the trees from XGBoost's documented JSON model."""
    model = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]
    roots, nodes, values, first = [], [], [], 0
    for tree, output in zip(model["trees"], model["tree_info"], strict=True):
        left, right = np.array(tree["left_children"]), np.array(tree["right_children"])
        feature, absent = np.where(left < 0, -1, tree["split_indices"]), np.where(tree["default_left"], left, right)
        nodes.append(np.column_stack([feature, first + left, first + right, first + absent]))
        values += tree["split_conditions"]
        roots.append((first, output))
        first += len(left)
    return np.array(roots, np.int32), np.vstack(nodes).astype(np.int32), np.array(values, np.float32)
