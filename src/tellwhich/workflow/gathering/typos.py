"""Telling a new class from a known one that was mistyped."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from tellwhich.data.labels import label_key
from tellwhich.features.ngrams.words import spoken_words

TYPO_LIKENESS = 0.8  # By difflib's ratio: about one letter wrong in six.
# Labels of so many words are often alike by design, as `Closing an account` and `Closing your account`.
PHRASE_WORDS = 3


def class_mistyped_as(label: str, known: Iterable[str], texts: Sequence[str]) -> str | None:
    """Return the known class that a new label is probably meant for.

    Numbered classes, such as `topic 1` and `topic 2`, are alike without being slips. So is a phrase whose words are all
    real: in some class's name, or in one of the `texts`.
    """
    spelled = {label_key(own): own for own in known if not any(map(str.isdigit, own))}
    close = get_close_matches(label_key(label), spelled, n=1, cutoff=TYPO_LIKENESS)
    if not close:
        return None
    words = spoken_words(label)
    if len(words) >= PHRASE_WORDS and words != spoken_words(close[0]):
        unknown = set(words).difference(*map(spoken_words, spelled))
        if all(any(word in text.lower() and word in spoken_words(text) for text in texts) for word in unknown):
            return None
    return spelled[close[0]]
