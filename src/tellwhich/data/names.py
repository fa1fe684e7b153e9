"""What columns are conventionally called."""

import re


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
PAIRS = (
    ("text", "text pair"),
    ("premise", "hypothesis"),
    ("text a", "text b"),
    *((f"{word}{gap}1", f"{word}{gap}2") for word in ("text", "sentence", "question") for gap in ("", " ")),
)


def plain(name: str) -> str:
    """Return a name in lower case, with single spaces between its words."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


def ends_in(name: str, names: frozenset[str]) -> bool:
    """Say whether a short name such as `review_text` or `Ticket ID` ends in one of these words."""
    words = plain(name).split()
    return 0 < len(words) <= 3 and words[-1] in names


def is_conventional(name: str) -> bool:
    return len(name) < 40 and plain(name) in TEXT | TITLE | LABEL | RATING | {"id"}
