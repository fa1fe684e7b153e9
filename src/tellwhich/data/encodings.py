"""Telling the encoding of some bytes."""

import re

# The web's encodings, and the one that Excel writes as "CSV (Macintosh)". Among the rarer ones that chardet knows, some
# fit almost any bytes: ASCII with `+AB12CD34` in it is also UTF-7, and an English `café` passes for cp850.
_ENCODINGS = (
    "ascii utf-8 utf-8-sig utf-16 utf-16-be utf-16-le utf-32 utf-32-be utf-32-le "
    "cp874 cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 cp1256 cp1257 cp1258 koi8-r koi8-u iso8859-2 mac-roman "
    "big5hkscs gb18030 cp932 euc_jis_2004 iso2022_jp_2 cp949"
)
# Right guesses from a few sentences have 0.03 or more. A word or two, or a script in no such encoding, has under 0.02.
LEAST_CONFIDENCE = 0.025
_STRETCH = re.compile(rb"[^\r\n]{1,300}[^ \r\n]*")  # It ends at a space or a line end, so never within a character.


def guess_encoding(head: bytes) -> str | None:
    """Return the encoding of these bytes, or None if they are not text.

    Where it cannot be told, the answer is UTF-8, whose strict decoding then names the first bad line.
    """
    import chardet

    sample = head
    # UTF-16 and binary files hold zeros, and Japanese mail holds escapes. Either may otherwise pass for ASCII.
    if b"\0" not in head and b"\x1b$" not in head:
        if _is_mostly_utf8(head):
            return "utf-8"
        # chardet weighs only the first 16 KB that it is given, and plain ASCII there would tell it nothing.
        sample = b"\n".join(stretch for stretch in _STRETCH.findall(head) if not stretch.isascii())
    found = chardet.detect(sample, include_encodings=_ENCODINGS.split(), max_bytes=len(sample) + 1)
    name = found["encoding"]
    if name is not None and (name == "ascii" or found["confidence"] < LEAST_CONFIDENCE):
        return "utf-8"
    return name


def _is_mostly_utf8(head: bytes) -> bool:
    """Say whether sound UTF-8 characters are at least as many as faults. One cut character makes no other encoding."""
    sound = head.decode(errors="ignore")
    faults = len(head.decode(errors="replace")) - len(sound)
    beyond_ascii = len(sound) - len(sound.encode("ascii", "ignore"))
    return beyond_ascii >= faults
