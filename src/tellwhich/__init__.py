"""Text classification: a labelled file in; an accurate model, an honest score and a report out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tellwhich.base.errors import InputError
from tellwhich.base.version import VERSION

if TYPE_CHECKING:
    from tellwhich.data.dataset import Dataset
    from tellwhich.data.reading import read
    from tellwhich.estimator import TextClassifier
    from tellwhich.model.classifier import Model, load
    from tellwhich.model.joint import JointModel
    from tellwhich.report.page import write_report
    from tellwhich.workflow.counting.count import count
    from tellwhich.workflow.evaluating import evaluate
    from tellwhich.workflow.exploring import explore
    from tellwhich.workflow.scoring import score
    from tellwhich.workflow.suspecting import find_suspects
    from tellwhich.workflow.training import train
    from tellwhich.workflow.validating import validate

__version__ = VERSION
__all__ = [
    "Dataset",
    "InputError",
    "JointModel",
    "Model",
    "TextClassifier",
    "count",
    "evaluate",
    "explore",
    "find_suspects",
    "load",
    "read",
    "score",
    "train",
    "validate",
    "write_report",
]

# Each name is imported on first use, so that `--help` and prediction pay for nothing that training needs.
_HOMES = {
    "Dataset": "data.dataset",
    "JointModel": "model.joint",
    "Model": "model.classifier",
    "TextClassifier": "estimator",
    "count": "workflow.counting.count",
    "evaluate": "workflow.evaluating",
    "explore": "workflow.exploring",
    "find_suspects": "workflow.suspecting",
    "load": "model.classifier",
    "read": "data.reading",
    "score": "workflow.scoring",
    "train": "workflow.training",
    "validate": "workflow.validating",
    "write_report": "report.page",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tellwhich' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"tellwhich.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
