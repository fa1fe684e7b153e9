"""What columns are conventionally called."""

import re

_WORD = re.compile(r"[^\W_]+")
_CAMEL_CASE_GAP = re.compile(r"(?<=[a-z])(?=[A-Z])")
# Anything longer is more likely a text than a name.
_MOST_WORDS = 3
_MOST_CHARACTERS = 39


def _names(words: str) -> frozenset[str]:
    return frozenset(words.split())


TEXT = _names(
    "text texts body message messages content review reviews comment comments sentence sentences description tweet "
    "tweets document question query utterance feedback answer response email sms post article abstract complaint "
    "narrative phrase input verbatim texto texte testo tekst nachricht mensaje comentario commentaire "
    "текст 文本 评论 内容"
)
TITLE = _names("title subject headline heading summary titel titre título titulo betreff asunto 标题")
LABEL = _names(
    "label labels class classes category categories target tag tags sentiment intent topic topics emotion polarity "
    "classification y etiqueta categoría categoria kategorie catégorie classe klasse метка 标签 类别"
)
RATING = _names("rating stars star score grade")
ID = _names("id uuid guid key index idx row no number nr ref url link")
_CONVENTIONAL = TEXT | TITLE | LABEL | RATING | {"id"}
PAIRS = (
    ("text", "text pair"),
    ("premise", "hypothesis"),
    ("text a", "text b"),
    ("text1", "text2"),
    ("text 1", "text 2"),
    ("sentence1", "sentence2"),
    ("sentence 1", "sentence 2"),
    ("question1", "question2"),
    ("question 1", "question 2"),
)


def plain(name: str) -> str:
    """Return a name in lower case, with single spaces between its words."""
    spaced = _CAMEL_CASE_GAP.sub(" ", name)
    return " ".join(_WORD.findall(spaced.casefold()))


def ends_in(name: str, names: frozenset[str]) -> bool:
    """Say whether a short name such as `review_text` or `Ticket ID` ends in one of these words."""
    words = plain(name).split()
    return 0 < len(words) <= _MOST_WORDS and words[-1] in names


def is_conventional(name: str) -> bool:
    return len(name) <= _MOST_CHARACTERS and plain(name) in _CONVENTIONAL
