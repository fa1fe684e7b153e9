"""Choosing between the English encoder and the multilingual one."""

import re
from collections.abc import Sequence

from tellwhich.features.encoder.defaults import ENGLISH, MULTILINGUAL, SECOND_ENGLISH

# These two bound the time that the choice takes.
SAMPLED_TEXTS = 1000
OPENING_CHARACTERS = 600

# Short texts and jargon often lean a little to some other language. A lead up to this decides nothing.
CLEAR_LEAD = 20.0
# The multilingual encoder is chosen when the texts in other languages exceed both shares. The second stops a few
# strays from settling it where most texts are undecided.
SHARE_OF_DECIDED = 0.1
SHARE_OF_SAMPLE = 0.05

# py3langid reads bytes, and takes those of curly quotes, symbols and emoji for signs of other languages.
_SYMBOLS = re.compile("[\u2010-\u2bff\ufe0f\U0001f000-\U0001faff]+")


def default_encoder(texts: Sequence[str]) -> str:
    """Return the English encoder unless over a tenth of the texts look like another language."""
    step = len(texts) // SAMPLED_TEXTS + 1
    leads = [_lead_over_english(text) for text in texts[::step]]
    english = sum(lead <= 0 for lead in leads)
    other = sum(lead > CLEAR_LEAD for lead in leads)
    if other > SHARE_OF_DECIDED * (english + other) and other > SHARE_OF_SAMPLE * len(leads):
        return MULTILINGUAL
    return ENGLISH


def matching_encoders(named: str | None, texts: Sequence[str]) -> list[str]:
    """Return the encoders with which to match texts to classes where labels are few."""
    if named:
        return [named]
    first = default_encoder(texts)
    return [first, SECOND_ENGLISH] if first == ENGLISH else [first]


def _lead_over_english(text: str) -> float:
    """Return the log-odds of the likeliest other language against English."""
    import py3langid

    opening = _SYMBOLS.sub(" ", text[:OPENING_CHARACTERS].lower())
    log_probabilities = dict(py3langid.rank(opening))
    english = log_probabilities.pop("en")
    return float(max(log_probabilities.values()) - english)
