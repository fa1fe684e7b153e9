"""The encoders that are used unless another is named."""

from dataclasses import dataclass

ENGLISH = "intfloat/e5-small-v2"
SECOND_ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
LARGER_ENGLISH = "intfloat/e5-base-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
LARGER_MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-mpnet-base-v2"
LARGER = {ENGLISH: LARGER_ENGLISH, MULTILINGUAL: LARGER_MULTILINGUAL}
LARGER_SLOWNESS = 2.5  # How many times as long either takes as the encoder before it.


@dataclass(frozen=True)
class Pinned:
    revision: str
    model_bytes: int  # What it adds to a model file, so that this is known before it is downloaded.
    # Whether its tokens' vectors, which are most of a multilingual encoder, were found to lose nothing in four bits.
    halves_tokens: bool = False


PINNED = {
    ENGLISH: Pinned("ffb93f3bd4047442299a41ebb6fa998a38507c52", 34_600_000),
    SECOND_ENGLISH: Pinned("1110a243fdf4706b3f48f1d95db1a4f5529b4d41", 23_700_000),
    LARGER_ENGLISH: Pinned("f52bf8ec8c7124536f0efb74aca902b2995e5bcd", 111_200_000),
    MULTILINGUAL: Pinned("e8f8c211226b894fcb81acc59f3b34ba3efd5f42", 75_500_000, halves_tokens=True),
    LARGER_MULTILINGUAL: Pinned("4328cf26390c98c5e3c738b4460a05b95f4911f5", 188_400_000, halves_tokens=True),
}


def known_bytes(encoder: str) -> int:
    """Return what an encoder adds to a model file, or zero if only loading it would tell."""
    return PINNED[encoder].model_bytes if encoder in PINNED else 0
