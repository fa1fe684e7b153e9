"""Finding out, before any training, whether an architecture can be fine-tuned and then saved."""

import contextlib
from collections.abc import Iterator

import numpy as np
import torch

from tellwhich.base.errors import InputError
from tellwhich.families.neural import pretrained
from tellwhich.families.neural.export import Live, export_by_capture
from tellwhich.families.neural.loop import seeded
from tellwhich.families.protocol import Job
from tellwhich.features.encoder.checkpoint import Checkpoint
from tellwhich.features.encoder.transformer import SHAPES
from tellwhich.features.side.columns import SideFeatures
from tellwhich.predictors.graph import Sequences, Tokens, lengths_of

MOST_WEIGHT_BYTES = 2_100_000_000  # A graph is one protocol buffer, of under 2 GiB, and needs some room for its nodes.
BYTES_PER_WEIGHT = 4
REHEARSED_ROWS = 8
PADDING_TOLERANCE = 1e-3  # A share of the largest score.


def rehearse(source: Checkpoint, tokens: Tokens, sequences: Sequences, job: Job, dropout: float) -> None:
    """Raise an `InputError` unless the checkpoint can go all the way to a saved model."""
    _require_room(source)
    if source.config.get("model_type") in SHAPES:
        return  # These are known to work, and an export takes many seconds.
    rows = _shortest_to_longest(sequences)
    store = job.store.take(rows)
    with seeded(job.seed):
        network = pretrained.Classifier(source, job.outputs, dropout).eval()
        live = Live(network, tokens, SideFeatures(), cost=0)
        with _refusing(source.name, "it cannot read a batch of these texts"), torch.no_grad():
            padded = network(*network.feed_for(sequences).batch(rows)).numpy()
            unpadded = live.scores(store)
            gap = np.abs(padded - unpadded).max()
            if not gap <= PADDING_TOLERANCE * np.abs(unpadded).max():  # A gap of NaN fails too.
                raise ValueError("its scores depend on the padding")
        with _refusing(source.name, "it cannot be saved as ONNX"):
            live.exported(store.inputs, export_by_capture)


def _shortest_to_longest(sequences: Sequences) -> np.ndarray:
    """Return a few rows, spread evenly over the order of length."""
    by_length = np.argsort(lengths_of(sequences), kind="stable")
    return by_length[np.linspace(0, len(by_length) - 1, REHEARSED_ROWS).astype(int)]


def _require_room(source: Checkpoint) -> None:
    weight_bytes = BYTES_PER_WEIGHT * pretrained.parameter_count(source.folder)
    if weight_bytes > MOST_WEIGHT_BYTES:
        raise InputError(
            f"{source.name} has {weight_bytes / 1e9:.1f} GB of weights, and a saved model can hold "
            f"{MOST_WEIGHT_BYTES / 1e9:.1f} GB.",
            "Fine-tune a smaller encoder.",
        )


@contextlib.contextmanager
def _refusing(name: str, cause: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Each architecture fails in a way of its own.
        detail = str(error).strip().partition("\n")[0][:160]
        raise InputError(
            f"{name} cannot be fine-tuned: {cause} ({detail}).", "Use another, such as a BERT or RoBERTa model."
        ) from error
