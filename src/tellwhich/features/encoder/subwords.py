"""A checkpoint's tokens for a text, keeping both ends of one that is too long."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from tellwhich.features.ngrams.words import both_ends

T = TypeVar("T")

CHARACTERS_PER_TOKEN = 12  # Generous, so that cutting the characters first never costs a token.


@dataclass(frozen=True, eq=False)
class Subwords:
    definition: bytes  # The checkpoint's tokenizer.json.
    prefix: str = ""
    reserved: tuple[int, ...] = ()  # Marks that only the tokenizer may add; a text that spells one out loses it.

    @cached_property
    def _tokenizer(self) -> Any:
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_buffer(self.definition)
        tokenizer.no_padding()
        tokenizer.no_truncation()
        return tokenizer

    def _prepared(self, text: str, max_tokens: int) -> str:
        reach = CHARACTERS_PER_TOKEN * max_tokens // 2
        text = text if len(text) <= 2 * reach else f"{text[:reach]} {text[-reach:]}"
        return self.prefix + unicodedata.normalize("NFC", text).encode(errors="replace").decode()

    def tokens(self, texts: Sequence[str], max_tokens: int) -> list[list[int]]:
        encodings = self._tokenizer.encode_batch_fast([self._prepared(text, max_tokens) for text in texts])
        return [both_ends(self._without_reserved(own, own.ids), max_tokens) or [0] for own in encodings]

    def _without_reserved(self, encoding: Any, per_token: list[T]) -> list[T]:
        if not self.reserved:
            return per_token
        tokens = zip(per_token, encoding.ids, encoding.special_tokens_mask, strict=True)
        return [value for value, token, added in tokens if added or token not in self.reserved]

    def pair_tokens(
        self, texts: Sequence[str], pairs: Sequence[str], max_tokens: int
    ) -> list[tuple[list[int], list[int]]]:
        """Return the ids and token types of each two texts read as one, cutting the middle of each if need be."""
        both = [
            (self._prepared(a, max_tokens), self._prepared(b, max_tokens)) for a, b in zip(texts, pairs, strict=True)
        ]
        found = []
        for encoding in self._tokenizer.encode_batch_fast(both):
            ids, types, sides = (
                self._without_reserved(encoding, own)
                for own in (encoding.ids, encoding.type_ids, encoding.sequence_ids)
            )
            split = sides.index(1) if 1 in sides else len(ids)
            room = max(max_tokens // 2, max_tokens - (len(ids) - split))
            kept = both_ends(list(range(split)), room)
            kept += both_ends(list(range(split, len(ids))), max_tokens - len(kept))
            found.append(([ids[place] for place in kept] or [0], [types[place] for place in kept] or [0]))
        return found
