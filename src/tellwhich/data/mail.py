"""Leaves of an email only what its sender newly wrote."""

import re
from html.parser import HTMLParser

_MARKUP = re.compile(r"</?(?:html|body|div|p|br|span|table|a|b|i|font|blockquote)(?:\s[^<>]{0,500})?/?>", re.I)
_FIRST_LINE_NOT_KEPT = re.compile(
    r"""^[ \t]*(?:
      (?:On|Am|Le|El|Il|Op|Em)\s[^\n]{0,200}(?:\n[^\n]{0,200})?(?:wrote|schrieb|écrit|escribió|scritto|schreef|escreveu)
        [^\n]{0,100}:
    | -{2,}\s?(?:Original\ Message|Ursprüngliche\ Nachricht|Message\ d'origine|Mensaje\ original)\s?-{2,}
    | (?:From|Von|De):[^\n]{1,200}\n(?:Sent|Date|To|Gesendet|Envoyé|Enviado)\ ?:[^\n]*
    | --|_{8,}
    | (?:Sent\ from\ my|Get\ Outlook\ for)\ [^\n]{1,40}
    )[ \t]*$""",
    re.I | re.M | re.X,
)
_FAREWELL = re.compile(
    r"(?:(?:best|kind|warm|many)\s)?(?:regards|wishes|thanks|thank you|cheers|sincerely|yours \w+|best|cordialement|"
    r"saludos|mit freundlichen grüßen|viele grüße)[,.!]?",
    re.I,
)
_SIGNATURE_LINES = 7


class _VisibleText(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self.hidden = 0

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.hidden += tag in ("script", "style", "title", "blockquote")
        self.parts.append("\n" if tag in ("br", "p", "div", "tr", "li") else " " * (tag == "td"))

    def handle_endtag(self, tag: str) -> None:
        self.hidden = max(0, self.hidden - (tag in ("script", "style", "title", "blockquote")))
        self.parts.append("\n" * (tag in ("p", "div")))

    def handle_data(self, data: str) -> None:
        self.parts.append("" if self.hidden else data)


def clean_email(text: str) -> str:
    """Strip HTML, quoted replies and the signature. A mail with nothing else in it keeps its words."""
    if _MARKUP.search(text):
        parser = _VisibleText()
        parser.feed(text.replace("<![", "<!--["))  # html.parser rejects the marked sections that Outlook writes.
        parser.close()
        text = "".join(parser.parts)
    text = re.sub(r"\r\n?", "\n", text).strip()
    # Searching from the second character spares a mail that opens with its own From: line.
    cut = _FIRST_LINE_NOT_KEPT.search(text, 1)
    lines = [line.strip() for line in text[: cut.start() if cut else None].split("\n")]
    lines = [line for line in lines if line and not line.startswith(">")]
    for place in range(max(1, len(lines) - _SIGNATURE_LINES), len(lines)):
        after = lines[place + 1 :]
        if _FAREWELL.fullmatch(lines[place]) and all(len(line.split()) <= 8 and "?" not in line for line in after):
            del lines[place:]
            break
    return "\n".join(lines) or text
