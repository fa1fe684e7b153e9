"""One file per way to train. A new family is a `Family` subclass and a line in this table."""

from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any

from tellwhich.errors import require_choice
from tellwhich.settings import with_settings

if TYPE_CHECKING:
    from tellwhich.families.protocol import Family

FAMILIES = {
    "naive-bayes": "linear:NaiveBayes",
    "perceptron": "linear:Perceptron",
    "logistic": "linear:Logistic",
    "svm": "linear:Svm",
    "nbsvm": "linear:NbSvm",
    "embedding-bag": "embedding_bag:EmbeddingBag",
    "gbdt": "gbdt:Gbdt",
    "mlp": "neural.mlp:Mlp",
    "cnn": "neural.sequence:Cnn",
    "sepcnn": "neural.sequence:SepCnn",
    "rnn": "neural.sequence:Rnn",
    "stacked-rnn": "neural.sequence:StackedRnn",
    "cnn-rnn": "neural.sequence:CnnRnn",
    "encoder": "encoder:FrozenEncoder",
    "finetune": "neural.finetune:Finetune",
}


def family_named(name: str, settings: Mapping[str, Any] | None = None) -> "Family":
    """Return a family with those of the settings that it has."""
    require_choice("family", name, FAMILIES)
    module, kind = FAMILIES[name].split(":")
    return with_settings(getattr(import_module(f"{__name__}.{module}"), kind)(), settings or {})
