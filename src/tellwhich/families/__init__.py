"""The ways to train. A new family is a `Family` subclass and a line in this table."""

from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any

from tellwhich.base.errors import require_choice
from tellwhich.base.settings import with_settings

if TYPE_CHECKING:
    from tellwhich.families.protocol import Family

FAMILIES = {
    "naive-bayes": "linear.family:NaiveBayes",
    "perceptron": "linear.family:Perceptron",
    "logistic": "linear.family:Logistic",
    "svm": "linear.family:Svm",
    "nbsvm": "linear.family:NbSvm",
    "embedding-bag": "embedding_bag:EmbeddingBag",
    "gbdt": "gbdt:Gbdt",
    "mlp": "neural.mlp:Mlp",
    "cnn": "neural.sequence:Cnn",
    "sepcnn": "neural.sequence:SepCnn",
    "rnn": "neural.sequence:Rnn",
    "stacked-rnn": "neural.sequence:StackedRnn",
    "cnn-rnn": "neural.sequence:CnnRnn",
    "encoder": "encoder.family:FrozenEncoder",
    "finetune": "neural.finetune:Finetune",
}


def family_named(name: str, settings: Mapping[str, Any] | None = None) -> "Family":
    """Return a family with those of the settings that it has."""
    require_choice("family", name, FAMILIES)
    module_name, class_name = FAMILIES[name].split(":")
    family_class = getattr(import_module(f"{__name__}.{module_name}"), class_name)
    return with_settings(family_class(), settings or {})
