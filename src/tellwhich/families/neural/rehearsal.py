"""Finding out, before any training, whether an architecture can be fine-tuned and then saved."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from tellwhich.base.errors import InputError
from tellwhich.families.neural import pretrained
from tellwhich.families.neural.export import Live
from tellwhich.families.neural.loop import seeded
from tellwhich.features.encoder.transformer import SHAPES
from tellwhich.features.side.columns import SideFeatures

MOST_WEIGHT_BYTES = 2_100_000_000  # A graph is one protocol buffer, of under 2 GiB, and needs some room for its nodes.
REHEARSED_ROWS = 8
PADDING_TOLERANCE = 1e-3


def rehearse(learner: Any) -> None:
    """Raise an `InputError` unless the learner's checkpoint can go all the way to a saved model."""
    source = learner.source
    weight_bytes = 4 * pretrained.parameter_count(source.folder)
    if weight_bytes > MOST_WEIGHT_BYTES:
        raise InputError(
            f"{source.name} has {weight_bytes / 1e9:.1f} GB of weights, and a saved model can hold "
            f"{MOST_WEIGHT_BYTES / 1e9:.1f} GB.",
            "Fine-tune a smaller encoder.",
        )
    if source.config.get("model_type") in SHAPES:
        return  # These are known to work, and an export takes many seconds.
    by_length = np.argsort(learner.lengths, kind="stable")
    rows = by_length[np.linspace(0, len(by_length) - 1, REHEARSED_ROWS).astype(int)]
    with seeded(learner.job.seed):
        network = pretrained.Classifier(learner).eval()
        live = Live(network, learner.tokens, SideFeatures(), cost=0)
        store = learner.job.store.take(rows)
        with _refusing(source.name, "it cannot read a batch of these texts"), torch.no_grad():
            together, alone = network(*network.batch(rows)).numpy(), live.scores(store)
            if not np.abs(together - alone).max() <= PADDING_TOLERANCE * np.abs(alone).max():
                raise ValueError("its scores depend on the padding")
        del network.batch
        with _refusing(source.name, "it cannot be saved as ONNX"):
            live.exported(store.inputs, traced=False)


@contextlib.contextmanager
def _refusing(name: str, cause: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Each architecture fails in a way of its own.
        detail = str(error).strip().partition("\n")[0][:160]
        raise InputError(
            f"{name} cannot be fine-tuned: {cause} ({detail}).", "Use another, such as a BERT or RoBERTa model."
        ) from error
