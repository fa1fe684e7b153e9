"""Sizes past which input is refused. The manual lists them under "Your data"."""

from tellwhich.base.errors import InputError

TEXT_CHARACTERS = 50_000_000
JSON_DEPTH = 100
JSON_DOCUMENT_CHARACTERS = 1_000_000_000
SHEET_CELLS = 100_000_000  # The workbook reader, calamine, holds no more.
CLASSES = 5_000
LABELLING_CLASSES = 1_000  # The page lists them all.
TYPED_CHARACTERS = 2_000  # Of a name, a description or a search on that page.
COUNTED_GROUPS = 20_000
COUNTED_SHARES = 2_000_000  # Groups times labels.
QUESTIONS = 200  # In a labelling tool's export. Each gets a column.
UNPACKED_BYTES = 256 * 2**20
PACKING_RATIO = 200


def require_plausible_unpacking(name: object, packed_bytes: int, unpacked_bytes: int) -> None:
    """Refuse an archive that is both large and packed far tighter than real data ever is."""
    if unpacked_bytes > max(UNPACKED_BYTES, PACKING_RATIO * packed_bytes):
        raise InputError(
            f"{name} unpacks to over {UNPACKED_BYTES >> 20} MB and over {PACKING_RATIO} times its packed size.",
            "If it is real data, unpack it yourself or save it as plain CSV.",
        )


def require_short_enough(where: str, characters: int) -> None:
    if characters > TEXT_CHARACTERS:
        raise InputError(
            f"{where} is longer than the limit of {TEXT_CHARACTERS:,} characters.", "Split it into shorter texts."
        )
