"""Leaves of an email only what its sender newly wrote."""

import re
from html.parser import HTMLParser

_MARKUP = re.compile(r"</?(?:html|body|div|p|br|span|table|a|b|i|font|blockquote)(?:\s[^<>]{0,500})?/?>", re.I)
_HIDDEN_TAGS = ("script", "style", "title", "blockquote")
_ATTRIBUTION = re.compile(
    r"""^[ \t]*(?:On|Am|Le|El|Il|Op|Em)\s[^\n]{0,200}?
    (?:\n(?!(?:On|Am|Le|El|Il|Op|Em)\s)[^\n]{0,200}?)?  # Mail programs wrap a long one.
    (?:(?<!\bI\ )(?<!\bwe\ )(?<!\byou\ )(?:wrote|a\ écrit|escribió|ha\ scritto|escreveu)\s?
      | (?:schrieb|schreef)\ (?!ich\b|ik\b)[^\n]{1,100}
    ):[ \t]*$""",
    re.I | re.M | re.X,
)
_EARLIER_MAIL = re.compile(
    r"""^[ \t]*(?:
      -{2,}\s?(?:Original\ Message|Ursprüngliche\ Nachricht|Message\ d'origine|Mensaje\ original)\s?-{2,}[ \t]*$
    | (?:From|Von|De)\ ?:[^\n]{1,200}\n(?:Sent|Gesendet|Envoyé|Enviado)\ ?:
    # A booking too has lines for From, To and Date, but it has no address there, and no subject.
    | (?:From|Von|De)\ ?:[^\n@]{0,200}@[^\n]{1,200}\n(?:Date|To)\ ?:
    | (?:From|Von|De)\ ?:[^\n]{1,200}\n(?:(?:Date|To|Cc)\ ?:[^\n]{0,500}\n){1,3}Subject:
    )""",
    re.I | re.M | re.X,
)
_QUOTATION = re.compile(r"\s*>")
_SIGNATURE_MARK = re.compile(r"^-- $", re.M)  # RFC 3676, section 4.3.
_RULE = re.compile(r"--|_{8,}")
_DEVICE = re.compile(r"(?:Sent from my|Get Outlook for) (?:i[A-Z]|[A-Z]|mobile|phone|smartphone)[\w .]{0,30}")
_GREETING = re.compile(r"(?:hi|hello|hey|dear|good \w+|hallo|bonjour|hola)\b(?: [\w.]+){0,2}[,.!]?", re.I)
_FAREWELL = re.compile(
    r"(?:(?:best|kind|warm|many)\s)?(?:regards|wishes|thanks|thank you|cheers|sincerely|yours \w+|best|cordialement|"
    r"saludos|mit freundlichen grüßen|viele grüße)[,.!]?",
    re.I,
)
_SIGNATURE_LINES = 7
_SIGNATURE_LINE_WORDS = 8
_SMALL_WORDS = {"of", "and", "the", "at", "for", "de", "du", "la", "van", "von", "der"}  # As in names and job titles.


class _VisibleText(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self.hidden = 0  # How many hidden elements are open.

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag in _HIDDEN_TAGS:
            self.hidden += 1
        if tag == "blockquote":
            self.parts.append("\n>\n")  # As plain text marks a quotation.
        elif tag in ("br", "p", "div", "tr", "li"):
            self.parts.append("\n")
        elif tag == "td":
            self.parts.append(" ")

    def handle_endtag(self, tag: str) -> None:
        if tag in _HIDDEN_TAGS and self.hidden:
            self.hidden -= 1
        if tag in ("p", "div"):
            self.parts.append("\n")

    def handle_data(self, data: str) -> None:
        self.parts.append("" if self.hidden else data)


def clean_email(text: str) -> str:
    """Strip HTML, quoted replies and the signature. A mail with nothing else in it keeps its words."""
    if _MARKUP.search(text):
        text = _without_markup(text)
    text = re.sub(r"\r\n?", "\n", text).strip()
    lines = [line.strip() for line in _before_earlier_mail(text).split("\n")]
    lines = [line for line in lines if line and not line.startswith(">") and not _DEVICE.fullmatch(line)]
    kept = [line for line in _without_signature(lines) if not _RULE.fullmatch(line)]
    return "\n".join(kept) or text


def _without_markup(html: str) -> str:
    parser = _VisibleText()
    parser.feed(html.replace("<![", "<!--["))  # html.parser rejects the marked sections that Outlook writes.
    parser.close()
    return "".join(parser.parts)


def _before_earlier_mail(text: str) -> str:
    """Cut where an earlier mail or a marked signature begins. A reply below quoted lines is new, so it stays."""
    for mark in (_EARLIER_MAIL, _SIGNATURE_MARK):
        # Searching from the second character spares a mail that opens with its own From: line.
        if found := mark.search(text, 1):
            text = text[: found.start()]
    parts = []
    start = 0
    for found in _ATTRIBUTION.finditer(text):
        quotation_follows = _QUOTATION.match(text, found.end())
        dated_or_addressed = re.search(r"[\d@]", found[0])
        if quotation_follows:
            parts.append(text[start : found.start()])
            start = found.end()
        elif dated_or_addressed and found.start():
            return "".join([*parts, text[start : found.start()]])
    return "".join([*parts, text[start:]])


def _without_signature(lines: list[str]) -> list[str]:
    """Cut at a farewell or a rule, if a message comes before it and only names and addresses follow."""
    for place in range(max(1, len(lines) - _SIGNATURE_LINES), len(lines)):
        signs_off = _FAREWELL.fullmatch(lines[place]) or _RULE.fullmatch(lines[place])
        only_greeted = place == 1 and _GREETING.fullmatch(lines[0])
        if signs_off and not only_greeted and all(map(_belongs_in_signature, lines[place + 1 :])):
            return lines[:place]
    return lines


def _belongs_in_signature(line: str) -> bool:
    """Say whether a line is a name, a title or an address. In doubt it is not, since a kept one does little harm."""
    if _FAREWELL.fullmatch(line):
        return True
    words = line.split()
    shouted = line.isupper() and sum(word.isalpha() for word in words) > 1
    if len(words) > _SIGNATURE_LINE_WORDS or shouted or re.search(r"[?!？！]", line):
        return False
    plain_words = [word for word in words if word[0].isalpha() and not re.search(r"@|://|^www\.", word)]
    return all(word[0].isupper() or word in _SMALL_WORDS for word in plain_words)
