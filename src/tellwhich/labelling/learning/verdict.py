"""In plain words: how good the quick model is, and whether more labels are still helping."""

from dataclasses import dataclass

from tellwhich.evaluation.outlook import TO_HALVE, WIDE_INTERVAL
from tellwhich.labelling.learning.findings import Findings
from tellwhich.labelling.work.draw import Draw

FEWEST_TESTED_TEXTS = 20
# Until there are so many answers, the class names outweigh them, and a small gain says nothing of the next.
FEWEST_LESSONS, FEWEST_LESSONS_PER_CLASS = 150, 10
# Of `Findings.recent_gain`. On training rows of public sets, doubling the labels then gained several points above the
# first, and about one at most below the second.
CLEAR_GAIN, SLIGHT_GAIN = 0.04, 0.015


@dataclass(frozen=True)
class Verdict:
    title: str
    reason: str


STILL_READING = Verdict("The model is reading the texts.", "You can label meanwhile. Its figures follow.")
ALL_ANSWERED = Verdict("Every text has an answer.", "Go to Finish.")


def whether_labels_help(findings: Findings, classes: int) -> Verdict:
    if classes < 2:
        return Verdict("The model needs two classes.", "For a question of yes or no, make one for each answer.")
    if findings.estimate is None or findings.tested_texts < FEWEST_TESTED_TEXTS:
        return Verdict("Keep going.", "The texts are being drawn at random, to test the model.")
    if findings.recent_gain >= CLEAR_GAIN:
        return Verdict("More labels are still helping.", "Your latest answers changed many of the model's guesses.")
    if findings.lessons < max(FEWEST_LESSONS, FEWEST_LESSONS_PER_CLASS * classes):
        return Verdict("More labels should still help.", "The model has had few examples of each class.")
    if findings.recent_gain >= SLIGHT_GAIN:
        return Verdict("More labels help a little.", "Twice as many would probably gain a point or two.")
    return Verdict("More labels add little now.", "Finish once the ranges are narrow enough for you.")


def on_the_interval(findings: Findings, draw: Draw) -> list[str]:
    estimate, more = findings.estimate, TO_HALVE * findings.tested_texts
    if estimate is None or findings.tested_texts < FEWEST_TESTED_TEXTS or more > len(draw.waiting):
        return []
    if estimate.high - estimate.low <= WIDE_INTERVAL:
        return []
    return [f"About {more:,} more random texts would halve the score's range."]
