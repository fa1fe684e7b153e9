"""Start-up times, and how far the kernel and the encoder are from what the machine could do."""

import argparse
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

import tellwhich
from tellwhich.base.threads import in_threads
from tellwhich.features.encoder.defaults import ENGLISH
from tellwhich.features.encoder.frozen import load_encoder
from tellwhich.features.encoder.runtime import open_session
from tellwhich.features.store import FeatureStore


def best(function, repeats=7):
    timings = []
    for _ in range(repeats):
        started = time.perf_counter()
        function()
        timings.append(time.perf_counter() - started)
    return min(timings)


def start_up(model):
    program = Path(sys.executable).with_name("tellwhich")
    with tempfile.TemporaryDirectory() as scratch:
        model.save(f"{scratch}/model")
        commands = {
            "python -c pass": [sys.executable, "-c", "pass"],
            "--help": [program, "--help"],
            "importing scikit-learn's text module": [sys.executable, "-c", "import sklearn.feature_extraction.text"],
            "predict --say": [program, "predict", f"{scratch}/model", "--say", "a fine film"],
        }
        for name, command in commands.items():
            print(f"{name}: {best(partial(subprocess.run, command, capture_output=True, check=True)):.3f} s")


def kernel(model, data):
    raw = "".join(data.texts).encode()
    halves = np.array_split(np.frombuffer(raw, np.uint8), 2)
    reading, scoring = (
        best(lambda: in_threads(np.max, halves)),
        best(lambda: model.blend.logits(FeatureStore(data.inputs))),
    )
    print(f"kernel: {len(raw) / scoring / 1e6:,.0f} MB/s; merely reading: {len(raw) / reading / 1e6:,.0f} MB/s")


def encoder(data):
    from onnx import TensorProto, helper, numpy_helper

    own = load_encoder(ENGLISH)
    tokens = own.subwords.tokens(data.texts[:120], 64)
    weights = sum(
        array.size for name, array in own.transformer.weights.items() if array.ndim == 2 and name[0].isdigit()
    )
    rate = sum(map(len, tokens)) / best(lambda: own.run(tokens), 3)
    # The limit is that of the runtime's own 8-bit matrix product, on large matrices and with nothing else to do.
    node, given = helper.make_node("MatMulInteger", ["a", "b"], ["c"]), np.ones((1024, 1536), np.uint8)
    ends = ([helper.make_tensor_value_info(*end, None)] for end in (("a", TensorProto.UINT8), ("c", TensorProto.INT32)))
    graph = helper.make_graph([node], "product", *ends, [numpy_helper.from_array(np.ones((1536, 1536), np.int8), "b")])
    session = open_session(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9).SerializeToString()
    )
    limit = 16 * given.size * 1536 / best(lambda: in_threads(lambda _: session.run(None, {"a": given}), range(16)))
    print(f"encoder: {rate:,.0f} tokens a second, {rate * weights / limit:.0%} of the limit of {limit / weights:,.0f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="One data set.")
    train, test = (tellwhich.read(parser.parse_args().folder / f"{part}.parquet") for part in ("train", "test"))
    fast = tellwhich.train(train, fast=True)
    start_up(fast)
    kernel(fast, test)
    encoder(test)
