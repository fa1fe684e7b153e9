"""What each term of the results means, for people who are not statisticians. Commands and pages use the same words."""

MEANINGS = {
    "accuracy": "the share of texts that get the right label",
    "precision": "of the texts that it gives a label, the share that really have it",
    "recall": "of the texts that really have a label, the share that it finds",
    "F1": "precision and recall in one figure, which is high only if both are",
    "macro-F1": "the mean of every label's F1, so a rare label counts as much as a common one",
    "micro-F1": "the F1 of all the labels together, so each label counts as often as it occurs",
    "balanced accuracy": "the mean of every label's recall, so a rare label counts as much as a common one",
    "log loss": "a penalty for giving the right label a low probability, so lower is better",
    "95% interval": "the range that holds the true figure 19 times in 20",
}


def explained(*terms: str) -> str:
    """Return a sentence for each term.

    >>> explained("accuracy")
    'Accuracy: the share of texts that get the right label.'
    """
    return " ".join(f"{term[0].upper()}{term[1:]}: {MEANINGS[term]}." for term in dict.fromkeys(terms))
