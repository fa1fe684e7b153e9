"""What each class's name and description say, in words that an encoder can read."""

import re
from collections.abc import Mapping, Sequence

from tellwhich.data import names

_WORD_BREAK = re.compile(r"[_.\-/]+|(?<=[a-z])(?=[A-Z])")  # As in snake_case or camelCase.
_WORDY = re.compile(r"[^\W\d_]{3}|[^\x00-\x7f]")  # Three letters together, or any character beyond ASCII.
_INITIALS = re.compile("[A-Z]{2}")  # Such as HR.
_DIGIT_OR_SPACE = re.compile(r"[\d\s]")
_ASIDE = re.compile(r"[(/,].*")  # As in `Other (please specify)`.
_CATCH_ALL = re.compile(
    "(all )?others?|misc|miscellaneous|none( of these| of the above)?|(some|any|every)thing else|unknown|unclear"
    "|uncategori[sz]ed|unrelated|irrelevant|off topic|out of scope|otr[oa]s?|autres?|divers|sonstiges?|anderes?|altro"
    "|outr[oa]s?|overige?|övrigt|inne|diğer|другое|прочее|أخرى|अन्य|其他|其它|その他|기타"
)
_DENIAL = re.compile("(not|non|no)( an?| about)? ")


def class_phrases(classes: Sequence[str], descriptions: Mapping[str, str]) -> list[str]:
    """Return a phrase for each class, which is empty where there is only a code such as `A7` or `class 3`."""
    spaced = [_WORD_BREAK.sub(" ", name).strip() for name in classes]
    stems = {_DIGIT_OR_SPACE.sub("", name) for name in spaced}
    differ_only_by_numbers = len(stems) <= len(classes) / 2
    phrases = []
    for label, name in zip(classes, spaced, strict=True):
        is_wordy = _WORDY.search(name) or _INITIALS.fullmatch(name)
        parts = [name if is_wordy and not differ_only_by_numbers else "", descriptions.get(label, "")]
        phrases.append(": ".join(filter(None, parts)))
    return phrases


def catch_alls(classes: Sequence[str], descriptions: Mapping[str, str]) -> list[bool]:
    """Say which classes take the texts that fit no other: `other`, a code described so, `not spam` beside `spam`."""
    plain_names = set(map(names.plain, classes))

    def is_catch_all(label: str) -> bool:
        openings = (label, descriptions.get(label, "").partition(".")[0])
        if any(_CATCH_ALL.fullmatch(names.plain(_ASIDE.sub("", own))) for own in openings):
            return True
        denial = _DENIAL.match(names.plain(label))
        return denial is not None and names.plain(label)[denial.end() :] in plain_names

    return list(map(is_catch_all, classes))
