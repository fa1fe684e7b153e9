"""Train single families, and print each one's test accuracy, time and size.

With no cases named, this runs every family on three sets, and then those that have published figures to meet.
A case is SET:FAMILY, followed by any ,KEY=VALUE settings; `rows=N` trains on N random rows.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

import tellwhich
from tellwhich.families import FAMILIES

DISTILBERT = "finetune,encoder=distilbert/distilbert-base-uncased"
EVERY_FAMILY = [
    f"{name}:{DISTILBERT},epochs=2" if family == "finetune" else f"{name}:{family}"
    for name in ("trec", "sst2", "tweet_emotion")
    for family in FAMILIES
]
PUBLISHED = [
    "imdb:guide",
    "imdb:nbsvm",
    "sst2_glue:guide",
    "ag_news:embedding-bag",
    "bbc_news:gbdt",
    "sst2:cnn,rows=1000",
    "sst2:cnn,rows=1000,embeddings=tuned",
    f"mrpc:{DISTILBERT}",
]


def run(folder, case):
    name, _, rest = case.partition(":")
    family, *given = rest.split(",")
    settings, data = dict(setting.split("=") for setting in given), tellwhich.read(folder / name / "train.parquet")
    if rows := int(settings.pop("rows", 0)):
        data = data.take(np.random.default_rng(0).permutation(len(data))[:rows])
    started = time.perf_counter()
    model = tellwhich.train(data, family=family, settings=settings, metric="accuracy", cache=False)
    seconds, test = time.perf_counter() - started, tellwhich.read(folder / name / "test.parquet")
    accuracy = np.mean(np.array(model.predict(test.inputs)) == test.labels)
    with tempfile.TemporaryDirectory() as scratch:
        model.save(f"{scratch}/model")
        size = Path(scratch, "model").stat().st_size
    print(
        f"{case}: {accuracy:.1%} (estimate {model.estimate.value:.1%}), {seconds:.1f} s, {size / 1e6:.1f} MB",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("cases", nargs="*", default=EVERY_FAMILY + PUBLISHED)
    arguments = parser.parse_args()
    for family in ("naive-bayes", "embedding-bag", "cnn"):  # Leaves importing and compiling out of the timings.
        tellwhich.train(tellwhich.Dataset([f"text {row}" for row in range(20)], ["a", "b"] * 10), family=family)
    for own in arguments.cases:
        run(arguments.folder, own)
