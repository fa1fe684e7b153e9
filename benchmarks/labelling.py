"""How far the labelling page's figures can be trusted. A set's own labels stand in for the person's answers."""

import argparse
import csv
import json
import tempfile
from collections import defaultdict
from contextlib import chdir
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from class_names import SPELLED_OUT

from tellwhich.base.threads import single_threaded_blas
from tellwhich.data.reading import Request
from tellwhich.evaluation.metrics import Outcome, default_metric
from tellwhich.labelling.desk import Desk
from tellwhich.labelling.finishing import Finishing
from tellwhich.labelling.learning.findings import lesson_places
from tellwhich.labelling.learning.learner import Learner
from tellwhich.labelling.learning.meanings import Meanings
from tellwhich.labelling.learning.ridge import Decider, Lessons, unseen_scores
from tellwhich.labelling.learning.verdict import whether_labels_help
from tellwhich.labelling.work.journal import opened_journal
from tellwhich.labelling.work.resuming import resume
from tellwhich.teaching.matching import guesses_by_names
from tellwhich.workflow.gathering.extras import Extras

SETS = ["sst2", "trec", "banking77", "tweet_emotion", "ag_news", "sms_spam", "goemotions"]
TEXTS = 3_000
MARKS = (100, 200, 400, 800)  # Numbers of answers, each twice the last.
FINISHED_ANSWERS = 400
ANSWERS_PER_ROUND = 20


class Task:
    """A sample of a training split, embedded once for all of its draws."""

    def __init__(self, folder):
        rows = pq.read_table(folder / "train.parquet").to_pylist()
        rows = [rows[place] for place in np.random.default_rng(2).permutation(len(rows))[:TEXTS]]
        self.multi_label = "labels" in rows[0]
        self.texts = [row["text"] for row in rows]
        self.labels = [[SPELLED_OUT.get(own, own) for own in row.get("labels", [row.get("label")])] for row in rows]
        self.classes = sorted({own for labels in self.labels for own in labels})
        self.truth = np.array([[own in labels for own in self.classes] for labels in self.labels])
        self.meanings = Meanings(self.texts, None)
        self.meanings.work(lambda: True)

    def score(self, rows, given):
        truth = self.truth[rows] if self.multi_label else self.truth[rows].argmax(axis=1)
        return Outcome(truth, given, len(self.classes)).measure(default_metric(self.multi_label))

    def covered(self, ranges):
        return np.mean(
            [low <= share <= high for share, (low, high) in zip(self.truth.mean(axis=0), ranges, strict=True)]
        )


class Reordered:
    """A task's meanings, in the order of one draw."""

    def __init__(self, meanings, rows):
        self.meanings, self.rows, self.done = meanings, rows, len(rows)

    def views(self, places):
        return self.meanings.views(self.rows[places])


def desk_for(task, journal, draw):
    """The order of the draw is a hash of each text, so a few marks after the texts give another."""
    with Path("texts.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("id", "text"), *enumerate(text + "~" * draw for text in task.texts)])
    source, ledger, _ = resume(journal, Request.of("texts.csv"), Extras.of(task.classes, None, task.multi_label))
    return Desk(source, ledger, Learner(source.texts, Reordered(task.meanings, source.texts.first_rows)), [])


def answer_until(task, desk, answers):
    ids = {own.name: own.id for own in desk.coding.classes.values()}
    while (done := len(desk.coding.answers)) < answers:
        place = desk.tabs.question_for("tab", desk.coding, desk.learner.findings)
        labels = task.labels[desk.source.texts.first_rows[place]]
        desk.answer("tab", place, [ids[own] for own in labels], desk.ledger.newest)
        if (done + 1) % ANSWERS_PER_ROUND == 0:
            desk.learner.learn(desk.coding, desk.ledger.revision)


def true_score(task, desk):
    """Return the quick model's score on every text of the file, each without its own label."""
    pool, rows, taught = desk.learner.pool, desk.source.texts.first_rows, lesson_places(desk.coding)
    by_names = guesses_by_names(dict.fromkeys(task.classes, ""), task.multi_label, pool.views, len(pool))
    lessons = Lessons(taught, task.truth[rows[taught]], np.ones(len(taught)), pool.likeness_to(taught))
    scores = unseen_scores(lessons, by_names)
    return task.score(rows, Decider.fit(scores[taught], lessons.truth, task.multi_label).decide(scores))


def marks_of(task, draw, only_random):
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch), opened_journal(Path("work.sqlite")) as journal:
        desk = desk_for(task, journal, draw)
        desk.tabs.heard_from("tab").only_random = only_random
        for answers in MARKS:
            answer_until(task, desk, answers)
            findings, score = desk.learner.findings, true_score(task, desk)
            yield {
                "score": score,
                "score covered": findings.estimate.low <= score <= findings.estimate.high,
                "shares covered": findings.shares and task.covered([own[1:] for own in findings.shares.values()]),
                "verdict": whether_labels_help(findings, len(task.classes)).title,
            }


def finished(task):
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch), opened_journal(Path("work.sqlite")) as journal:
        desk = desk_for(task, journal, draw=0)
        answer_until(task, desk, FINISHED_ANSWERS)
        digests = []
        results = Finishing(desk.source, desk.coding, Path("coded.jsonl"), None, True, digests, digests.append).run()
        coded = list(map(json.loads, Path("coded.jsonl").read_text().splitlines()))
    rows = [row for row, own in enumerate(coded) if own["label_origin"] == "guessed"]
    labels = [coded[row]["label"] for row in rows]
    given = np.array(
        [[own in tags for own in task.classes] if task.multi_label else task.classes.index(tags) for tags in labels]
    )
    ranges = {own["label"]: (own["low"], own["high"]) for own in results.counts.shares}
    return {
        "guesses": round(task.score(rows, given), 3),
        "estimate": str(results.model.estimate),
        "counts covered": task.covered([ranges[own] for own in task.classes]),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--draws", type=int, default=6)
    parser.add_argument("--finish", action="store_true", help=f"also finish once, after {FINISHED_ANSWERS} answers")
    options = parser.parse_args()

    next_gains = defaultdict(list)
    for name in options.sets:
        task = Task(options.folder / name)
        with single_threaded_blas():
            chosen = [list(marks_of(task, draw, only_random=False)) for draw in range(options.draws)]
            drawn = [list(marks_of(task, draw, only_random=True)) for draw in range(options.draws)]
        figures = {"set": name}
        for way, draws in (("chosen", chosen), ("only random", drawn)):
            figures[way] = np.mean([[mark["score"] for mark in marks] for marks in draws], axis=0).round(3).tolist()
        for figure in ("score covered", "shares covered"):
            found = [mark[figure] for marks in chosen + drawn for mark in marks if mark[figure] is not None]
            figures[figure] = round(float(np.mean(found)), 3)
        for marks in chosen:
            for mark, following in zip(marks, marks[1:], strict=False):
                next_gains[mark["verdict"]].append(100 * (following["score"] - mark["score"]))
        print(json.dumps(figures | (finished(task) if options.finish else {})), flush=True)
    for verdict, gains in next_gains.items():
        low, median, high = np.percentile(gains, [10, 50, 90])
        print(f"{verdict} {len(gains)} times. Doubling then gained {median:.1f} points ({low:.1f} to {high:.1f}).")


if __name__ == "__main__":
    main()
