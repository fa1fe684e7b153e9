"""What each term of the results means, for people who are not statisticians. Commands and pages use the same words."""

from collections.abc import Sequence

from tellwhich.base.display import Block

MEANINGS = {
    # Scores
    "accuracy": "the share of texts that get the right label",
    "precision": "of the texts that it gives a label, the share that really have it",
    "recall": "of the texts that really have a label, the share that it finds",
    "F1": "precision and recall in one figure, which is high only if both are",
    "macro-F1": "the mean of every label's F1, so a rare label counts as much as a common one",
    "micro-F1": "the F1 of all the labels together, so each label counts as often as it occurs",
    "balanced accuracy": "the mean of every label's recall, so a rare label counts as much as a common one",
    "log loss": "a penalty for giving the right label a low probability, so lower is better",
    "specificity": "of the texts that lack a label, the share that it rightly leaves without it",
    "false pos.": "of the texts that lack a label, the share that it wrongly gives it",
    "AUC": "how well it ranks texts with a label above those without, where 1 is perfect and 0.5 is guessing",
    "calibration error": "how far its confidence is from how often it is right, on average, so 0 is best",
    "Hamming loss": "the share of all yes-or-no decisions on single labels that are wrong, so 0 is best",
    "mean absolute error": "how far off its rating is, on average",
    "averages": "macro counts every label alike, weighted counts each by its rows, and micro pools all the decisions",
    # Uncertainty
    "95% interval": "the range that holds the true figure 19 times in 20",
    "p-value": "how often chance alone would give a gap this large, so under 0.05 counts as real",
    # Data
    "telling terms": "the words that most set a label's texts apart",
    # Training
    "candidate": "one way of training that was tried, scored alone on rows that it had not learned from",
    "blend": "the saved model, which combines the answers of these candidates, its members",
    "early stage": "a quick member that answers first, and passes on the texts that it is unsure of",
    # Predictions
    "confidence": "how likely the model thinks it is that its answer is right, from 0 to 1",
    "unfamiliar": "unlike anything that the model was trained on, and so always marked for review",
    "words for and against": "those that pushed the model most towards its answer, and away from it",
    # Validation
    "holdout": "training on most of the rows, and scoring on the rest",
    "validation part": "a second set of rows kept aside, for choosing settings without using up the test",
    "kfold": "splitting the rows into parts, called folds, and scoring each after training on the others",
    "leave-one-out": "scoring each row after training on all the others",
    "jackknife": "scoring each row after training on the others, then seeing how far any one row moves the score",
    "bias": "how much too high the plain score was, which has been taken off",
    "standard error": "how far the score would typically move with another sample of rows",
    "bootstrap": "training many times, each on a random draw of the rows in which some repeat",
    "out of bag": "the score on the rows that a draw left out",
    "apparent": "the score on the very rows that it learned from, which flatters it",
    ".632": "a compromise that gives the out-of-bag score 63.2% of the weight, and the apparent one the rest",
}
# These meanings use other terms, which the reader then needs too.
RESTS_ON = {
    "F1": ("precision", "recall"),
    "macro-F1": ("F1",),
    "micro-F1": ("F1",),
    "balanced accuracy": ("recall",),
    "early stage": ("blend",),
}


def explained(*terms: str) -> str:
    """Return a sentence for each term.

    >>> explained("accuracy")
    'Accuracy: the share of texts that get the right label.'
    """
    return " ".join(f"{term[0].upper()}{term[1:]}: {MEANINGS[term]}." for term in dict.fromkeys(terms))


def glossary(*terms: str) -> list[str]:
    """Return a line for each term, and then for any that their meanings use."""
    lines = [explained(term) for term in terms]
    for term in terms:
        lines += glossary(*RESTS_ON.get(term, ()))
    return list(dict.fromkeys(lines))


def each_meaning_once(blocks: Sequence[Block]) -> list[Block]:
    """Leave out any line of the glossary that has come before."""
    meanings = glossary(*MEANINGS)
    kept: list[Block] = []
    for block in blocks:
        is_repeat = block in meanings and block in kept
        if not is_repeat:
            kept.append(block)
    return kept
