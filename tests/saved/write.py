"""Add the stored models that are missing. Those already here were saved by a release, and must never be rewritten.

A name ends in its format version, except in version 1. Run from the tests folder: python -m saved.write
"""

import json
import tempfile
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
from samples import paraphrases, tagged, tiny_checkpoint, topics, two_columns

import tellwhich
from tellwhich.features.encoder.checkpoint import find_checkpoint
from tellwhich.model.archive import FORMAT_VERSION


def with_guesses(data):
    """Every text has a guess, and a person has labelled a third of them."""
    origins = ["guessed"] * len(data) + ["random"] * 40 + ["picked"] * 10
    return tellwhich.Dataset(data.texts + data.texts[:50], data.labels + data.labels[:50], origins=origins)


def in_halves(encoder):
    """Return a patch that has this encoder's tokens rounded to four bits, as the multilingual ones' are."""
    return patch(
        "tellwhich.features.encoder.frozen.find_checkpoint",
        lambda _: replace(find_checkpoint(encoder), halves_tokens=True),
    )


def every_probability(model, inputs):
    found = model.predict_proba(**inputs)
    return np.hstack(list(found.values())) if isinstance(found, dict) else found


def main():
    encoder, plain, pairs = tiny_checkpoint(tempfile.mkdtemp(), "bert"), topics(150), paraphrases(60)
    extras = tellwhich.Dataset(plain.texts, plain.labels, features={"n": range(150), "via": ["web", "mail"] * 75})
    recipes = {
        "linear": (
            extras,
            {"family": ["svm", "naive-bayes"], "settings": {"counted": True, "characters": 3}, "clean": "email"},
        ),
        "guesses": (with_guesses(plain), {"fast": True}),
        "untested": (tellwhich.Dataset(plain.texts, plain.labels, origins=["picked"] * 150), {"fast": True}),
        "joint": (
            tellwhich.read(two_columns(200), label=["Team", "Topic"]),
            {"fast": True, "rename": {"login b": "password"}},
        ),
        "tags": (tagged(150), {"fast": True}),
        "trees": (pairs, {"family": "gbdt", "settings": {"rounds": 5}}),
        "vectors": (plain, {"family": "mlp", "settings": {"vectors": encoder, "width": 8}}),
        "cnn": (plain, {"family": "cnn", "settings": {"dimensions": 8, "width": 8, "learning_rate": 0.02}}),
        "encoder": (
            topics(600),
            {"family": ["svm", "encoder"], "encoder": encoder, "settings": {"head": "kernel", "top_k": 18}},
        ),
        "halves": (plain, {"family": "encoder", "encoder": encoder, "settings": {"head": "smooth"}, "max_size": 1}),
    }
    for name, (data, options) in recipes.items():
        path = Path(__file__).with_name(f"{name}-{FORMAT_VERSION}.tellwhich")
        if not path.exists():
            with in_halves(encoder) if name == "halves" else nullcontext():
                model = tellwhich.train(data, **options)
            part = model.per_column[0].data.inputs.take(range(8))
            inputs = {"texts": [*part.texts[:7], "Ünknown 好"], "pairs": part.pairs, "features": part.features}
            answers = {
                "labels": model.predict(**inputs),
                "probabilities": every_probability(model, inputs).round(6).tolist(),
            }
            model.save(path)
            path.with_suffix(".json").write_text(json.dumps({"inputs": inputs, **answers}) + "\n")


if __name__ == "__main__":
    main()
