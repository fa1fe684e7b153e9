"""Finding the text and label columns from their names and contents."""

import shlex
import string
from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from tellwhich.base.display import shorten
from tellwhich.base.errors import InputError, listing
from tellwhich.data import names
from tellwhich.data.profiles import SURE_LABELS, Profile
from tellwhich.data.sheets import ON_PREDICTIONS, answer_column, coded_column, has_predictions
from tellwhich.data.table import Table

_NAMED_TEXT_SHORTFALL = 3  # A column with a text's name is passed over for one with this many times its words.
_TITLE_WORDS = 2  # A `subject` of single words that repeat is a category.
_UNNAMED_TITLE_WORDS = 3
_MOST_LABEL_WORDS = 12
# A column must have so many words to be preferred to a reply, or one more if its name is not a text's.
_LEAST_OWN_WORDS = 3
_STOCK_SHARE = 0.1  # A column with no more different cells than this share of its rows holds stock phrases.
_SHOWN_COLUMNS, _SHOWN_VALUES, _SHOWN_CHARACTERS = 12, 3, 30
ONLY_OTHER = "the only other column"  # The reason for a label whose values do not even repeat.


class Choice(NamedTuple):
    columns: tuple[str, ...]
    reason: str
    spread: str | None = None  # The pattern or the repeated name that found them, if one did.


class NoLabel(InputError):
    """No one column is plainly the label."""


def guess_text(table: Table, profiles: list[Profile]) -> Choice:
    """Return the column or columns that hold the text, and the reason."""
    usable = [p for p in profiles if not (p.numeric or p.id_or_date or p.named_as_label or p.holds_records)]
    label_columns = [
        own for first, repeats in table.repeats.items() if names.plain(first) in names.LABEL for own in repeats
    ]
    usable = [p for p in usable if p.name not in label_columns]
    passed_over = _not_the_writers_words(usable)
    usable = [p for p in usable if p not in passed_over]
    if named := _named_as_text(profiles, usable):
        body = max(named, key=_wordiness)
        reason = "by its name"
    elif usable or len(profiles) == 1:
        body = max(usable or profiles, key=_wordiness)
        reason = "it has the longest texts"
    else:
        raise InputError(
            f"No column of {table.name} is filled with texts. Its columns are {listing(table.columns)}.",
            "Name one with --text.",
        )
    parts = _with_named_title(body, usable) if table.named else _with_unnamed_titles(body, usable, profiles)
    if len(parts) > 1:
        reason = "a title and a body, joined"
    if longer := [p.name for p in passed_over if p.words > body.words]:
        reason += f", and not {listing(longer, 3)}, which looks like a reply, a note or an address"
    if rivals := [p.name for p in named if p not in parts and _holds_real_texts(p)]:
        reason += f", although {listing(rivals, 3)} holds texts too"
    return Choice(tuple(p.name for p in parts), reason)


def _not_the_writers_words(usable: list[Profile]) -> list[Profile]:
    """Return the columns that are named as a reply, a note or an address, if some other column holds real texts."""
    others = [p for p in usable if names.is_reply_note_or_address(p.name)]
    own = [p for p in usable if p not in others and _holds_real_texts(p)]
    if not own:
        return []
    if all(names.ends_in(p.name, names.TITLE) for p in own):
        return [p for p in others if names.plain(p.name) not in names.BODY_OR_REPLY]
    if any(names.plain(p.name) in names.OPENING for p in own):
        others += [p for p in own if names.plain(p.name) in names.COMMENTS]
    return others


def _holds_real_texts(profile: Profile) -> bool:
    is_named = names.ends_in(profile.name, names.TEXT | names.TITLE)
    least_words = _LEAST_OWN_WORDS if is_named else _LEAST_OWN_WORDS + 1
    return profile.varied and profile.words >= least_words and not names.ends_in(profile.name, names.NAME)


def _named_as_text(profiles: list[Profile], usable: list[Profile]) -> list[Profile]:
    """Return the columns called `text`, or else those with a name like `message` whose texts are not too short."""
    if called_text := [p for p in profiles if names.plain(p.name) == "text" and not p.numeric]:
        return called_text
    least_words = max((p.words for p in usable), default=0) / _NAMED_TEXT_SHORTFALL
    named = [p for p in usable if names.ends_in(p.name, names.TEXT) and p.words >= least_words]
    if any(map(_holds_real_texts, usable)):  # A `question` that is put to everybody is not the text.
        return [p for p in named if len(p.distinct) > _STOCK_SHARE * len(p.values)]
    return named


def _wordiness(profile: Profile) -> tuple[float, int]:
    """Rank by words, which count double where the cells differ from each other, and then by characters."""
    words = 2 * profile.words if profile.varied else profile.words
    return words, sum(map(len, profile.values))


def _with_named_title(body: Profile, usable: list[Profile]) -> list[Profile]:
    for title in usable:
        is_named = title is not body and names.ends_in(title.name, names.TITLE)
        if is_named and (title.varied or title.words >= _TITLE_WORDS):
            return [title, body]
    return [body]


def _with_unnamed_titles(body: Profile, usable: list[Profile], profiles: list[Profile]) -> list[Profile]:
    """Without a header, every column of varied phrases is part of the text, in the table's order."""
    titles = [p for p in usable if p is not body and p.varied and p.words >= _UNNAMED_TITLE_WORDS]
    return sorted([*titles, body], key=profiles.index)


def guess_pair(columns: Sequence[str]) -> tuple[str, str] | None:
    by_plain = {names.plain(name): name for name in columns}
    for first, second in names.PAIRS:
        if first in by_plain and second in by_plain:
            return by_plain[first], by_plain[second]
    return None


def guess_label(table: Table, profiles: list[Profile], taken: Sequence[str] = ()) -> Choice:
    """Return the column that holds the label, or the 0/1 columns that do, and the reason."""
    if len(table.answers) == 1:
        return Choice(table.answers, f"the answers in this {table.tool} export")
    if asked := _asked_in_sheet(table, profiles, taken):
        return Choice((asked,), "where predict asked for it")
    if (coded := coded_column(table.columns)) and coded not in taken:
        return Choice((coded,), "where the labelling page wrote it")
    named = [p for p in profiles if p.named_as_label]
    if len(named) == 1 and named[0].name_suffices:
        return Choice((named[0].name,), "by its name")
    if not named and (empty := _empty_label_column(table, profiles, taken)):
        return Choice((empty,), "by its name, although it is empty")

    possible = [p for p in profiles if not p.id_or_date and p.words <= _MOST_LABEL_WORDS]
    likely = _likely_labels(named, possible)
    # A second code may be given so seldom that its column does not seem to repeat.
    likely += [p for p in possible if p not in likely and any(_share_codes(p, other) for other in likely)]

    hinted = [p for p in likely if p.name_hints_at_label and not p.flag]
    if len(hinted) == 1 and (hinted[0].name_suffices or len(likely) == 1):
        return Choice((hinted[0].name,), "by its name")

    flags = [p for p in possible if p.flag]
    if len(flags) > 1 and all(p.flag for p in likely):
        return Choice(tuple(p.name for p in flags), "each holds only 0 and 1")

    if len(likely) == 1:
        return Choice((likely[0].name,), "the only column whose values repeat" if likely[0].repeats else ONLY_OTHER)

    ratings = [p for p in likely if names.ends_in(p.name, names.RATING)]
    if len(ratings) == 1 and all(p.numeric for p in likely):
        return Choice((ratings[0].name,), "by its name")

    if likely:
        raise _question(table, likely)
    if has_predictions(table.columns):
        raise NoLabel(f"{table.name} has a model's predictions, but no column of people's labels.", ON_PREDICTIONS)
    raise NoLabel(
        f"No column of {table.name} looks like a label. Its columns are {listing(table.columns)}.",
        "Name one with --label. If the columns were split wrongly, give --separator, and put double quotes around "
        "texts that hold it. To train without labels, name the classes with --classes.",
    )


def _asked_in_sheet(table: Table, profiles: list[Profile], taken: Sequence[str]) -> str | None:
    """Return a sheet's column for the answer, unless it is only the last of several columns of 0 and 1."""
    asked = answer_column(table.columns)
    flags = [p.name for p in profiles if p.flag]
    is_one_of_several = asked in flags and table.columns[table.columns.index(asked) - 1] in flags
    return None if asked in taken or is_one_of_several else asked


def _empty_label_column(table: Table, profiles: list[Profile], taken: Sequence[str]) -> str | None:
    """A file whose `label` column is still empty must not be trained on whatever else repeats in it."""
    in_use = {name.partition(".")[0] for name in (*taken, *(p.name for p in profiles))}
    return next((name for name in table.columns if names.plain(name) in SURE_LABELS and name not in in_use), None)


def _likely_labels(named: list[Profile], possible: list[Profile]) -> list[Profile]:
    """Return the columns among which the label is to be found, where no one name has settled it."""
    if len(named) > 1:
        return named
    repeating = [p for p in possible if p.repeats]
    if named:
        return named + [p for p in repeating if p is not named[0]]
    if len(possible) == 1:
        return possible
    return repeating


def _question(table: Table, likely: list[Profile]) -> NoLabel:
    options = [(p.name, _described(table, p)) for p in likely[:_SHOWN_COLUMNS]]
    options += [(pattern, "the codes in all of these together") for pattern in _patterns_of_codes(likely)]
    typed = [f"--label {shlex.quote(name)}" for name, _ in options]
    width = min(max(map(len, typed)), _SHOWN_CHARACTERS)
    return NoLabel(
        f"Several columns of {table.name} could be the label: {listing(p.name for p in likely)}.",
        "Name one with --label:",
        [f"{option:{width}}   {about}" for option, (_, about) in zip(typed, options, strict=True)],
    )


def _described(table: Table, profile: Profile) -> str:
    commonest = [shorten(value, _SHOWN_CHARACTERS) for value, _ in Counter(profile.values).most_common()]
    values = listing(commonest, _SHOWN_VALUES)
    caption = table.captions.get(profile.name)
    return f"{shorten(caption, 2 * _SHOWN_CHARACTERS)}: {values}" if caption else values


def _patterns_of_codes(likely: list[Profile]) -> list[str]:
    shown = likely[:_SHOWN_COLUMNS]
    stems = [_stem(first) for first, second in combinations(shown, 2) if _share_codes(first, second)]
    return [f"{stem}*" for stem in dict.fromkeys(stems)]


def _share_codes(first: Profile, second: Profile) -> bool:
    """Say whether these are numbered columns, such as `code_1` and `code_2`, with values in common."""
    are_numbered_alike = _stem(first) == _stem(second) not in (first.name, "column ")
    return are_numbered_alike and not first.distinct.isdisjoint(second.distinct)


def _stem(profile: Profile) -> str:
    return profile.name.rstrip(string.digits)
