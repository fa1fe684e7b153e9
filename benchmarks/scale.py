"""Train and predict on generated files of a million and ten million rows, sorted by label, with ever more words."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np


def generate(path, rows):
    random = np.random.default_rng(0)
    with path.open("w") as file:
        file.write("text,label\n")
        for start in range(0, rows, 50_000):
            label = start * 4 // rows
            # Zipf's law has no last word, so the vocabulary keeps growing.
            words = random.zipf(1.25, (50_000, 9)).tolist()
            cues = random.zipf(1.3, (50_000, 3)) * 4 + np.where(
                random.random((50_000, 3)) < 0.7, label, random.integers(4, size=(50_000, 3))
            )
            pattern = "w%x " * 9 + "c%x c%x c%x" + f",class{label}\n"
            file.writelines(pattern % (*own, *cue) for own, cue in zip(words, cues.tolist(), strict=True))


def measured(*arguments):
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "tellwhich", *map(str, arguments)])
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return f"{arguments[0]} {time.perf_counter() - started:.1f} s, {usage.ru_maxrss / 2**20:.2f} GB"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", type=int, default=[10**6, 10**7])
    for count in parser.parse_args().rows:
        with tempfile.TemporaryDirectory() as scratch:
            data, model, out = (Path(scratch, name) for name in ("data.csv", "model.tellwhich", "out.csv"))
            generate(data, count)
            figures = measured("train", data, "--fast", "-o", model), measured("predict", model, data, "-o", out)
            print(f"{count:,} rows, {data.stat().st_size / 1e6:.0f} MB:", *figures, sep="\n  ", flush=True)
