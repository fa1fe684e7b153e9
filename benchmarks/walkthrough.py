"""The well-known walkthrough: logistic regression on DistilBERT's [CLS] vector, for 2,000 rows of SST-2."""

import argparse
from pathlib import Path

import numpy as np

import tellwhich


def walkthrough(path):
    data, scores = tellwhich.read(path).take(range(2000)), []
    for seed in range(5):
        order = np.random.default_rng(seed).permutation(2000)
        settings = {"pooling": "cls", "head": "logistic"}
        model = tellwhich.train(
            data.take(order[:1500]), family="encoder", encoder="distilbert/distilbert-base-uncased", settings=settings
        )
        scores.append(tellwhich.evaluate(model, data.take(order[1500:])).to_dict()["accuracy"])
    print(f"walkthrough: {np.mean(scores):.1%} from {np.round(scores, 3)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, metavar="SST2_TSV")
    walkthrough(parser.parse_args().file)
