"""Time `tellwhich label` on a large file, from a key press in Chromium to the next text on the screen."""

import argparse
import csv
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from playwright.sync_api import sync_playwright

SETS = ["ag_news", "semeval17_sentiment", "goemotions"]  # Each text's label is the set that it is from.
# Notes the time from each key to the first frame with another text.
STOPWATCH = """() => {
  window.waits = [];
  let pressed = null;
  addEventListener("keydown", (event) => (pressed = event.timeStamp), true);
  const note = () => requestAnimationFrame(() => window.waits.push(performance.now() - pressed));
  new MutationObserver(note).observe(document.getElementById("text"), { childList: true });
}"""


def write_texts(folder, count, path):
    """Return each text's label."""
    labels = {}
    for name in SETS:
        labels |= dict.fromkeys(pq.read_table(folder / name / "train.parquet")["text"].to_pylist(), name)
    texts = random.Random(0).sample(sorted(labels), count)
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("id", "text"), *enumerate(texts)])
    return labels


def peak_gigabytes(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return round(int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e9, 2)


def answer(tab, labels, count, pause_seconds):
    """Return the waits, in milliseconds."""
    tab.evaluate("window.waits.length = 0")
    for done in range(count):
        time.sleep(pause_seconds)
        tab.keyboard.press(str(SETS.index(labels[tab.text_content("#text")]) + 1))
        tab.wait_for_function("done => window.waits.length > done", arg=done, polling=50)
    median, slow, slowest = np.percentile(tab.evaluate("window.waits"), [50, 95, 100]).round().tolist()
    return {"median": median, "95th percentile": slow, "most": slowest}


def label_many(tab, word):
    """Return how many texts were labelled, and the seconds that the search took."""
    tab.keyboard.press("Alt+s")
    tab.wait_for_selector("#search[aria-busy=false]")
    started = time.perf_counter()
    tab.fill("#search .query", word)
    tab.wait_for_selector("#search[aria-busy=false]")
    seconds, found = time.perf_counter() - started, tab.text_content("#search .found")
    for key in ("Alt+a", "Alt+Enter", "1"):
        tab.keyboard.press(key)
    tab.wait_for_selector("#last-action:not(:text('Labelled 1 text'))")
    tab.keyboard.press("Alt+l")
    time.sleep(0.2)
    return found, round(seconds, 2)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--texts", type=int, default=100_000)
    parser.add_argument("--answers", type=int, default=300, help="before a search labels many, and again after")
    parser.add_argument("--pause", type=float, default=0.2, help="seconds between answers")
    parser.add_argument("--finish", action="store_true", help="also time Finish")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        labels = write_texts(options.folder, options.texts, Path(scratch, "texts.csv"))
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        arguments = ["label", "texts.csv", "--classes", ",".join(SETS), "--no-browser"]
        os.environ["TELLWHICH_CACHE"] = scratch  # Nothing has been embedded before.
        started = time.perf_counter()
        process = subprocess.Popen([sys.executable, "-m", "tellwhich", *arguments], cwd=scratch, stdout=subprocess.PIPE)
        try:
            tab.goto(process.stdout.readline().decode().strip())
            tab.wait_for_selector("#text:not(:empty)")
            figures = {"first text, s": round(time.perf_counter() - started, 1)}
            tab.evaluate(STOPWATCH)
            figures["next text, ms"] = answer(tab, labels, options.answers, options.pause)
            figures["search"] = label_many(tab, "on")
            figures["next text after it, ms"] = answer(tab, labels, options.answers, options.pause)
            figures["meanwhile"] = tab.inner_text("#remarks")
            figures["memory while labelling, GB"] = peak_gigabytes(process)
            if options.finish:
                started = time.perf_counter()
                tab.keyboard.press("Alt+f")
                tab.keyboard.press("Alt+Enter")
                tab.wait_for_selector("#counts", timeout=0)
                figures["finish, s"] = round(time.perf_counter() - started)
                figures["memory with it, GB"] = peak_gigabytes(process)
        finally:
            process.send_signal(signal.SIGINT)
            process.wait()
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
