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
        if len(text) > 2 * reach:
            text = f"{text[:reach]} {text[-reach:]}"
        composed = unicodedata.normalize("NFC", text)
        without_surrogates = composed.encode(errors="replace").decode()
        return self.prefix + without_surrogates

    def tokens(self, texts: Sequence[str], max_tokens: int) -> list[list[int]]:
        """Return each text's ids. A text with no token at all gets the one id 0."""
        prepared = [self._prepared(text, max_tokens) for text in texts]
        tokens = []
        for encoding in self._tokenizer.encode_batch_fast(prepared):
            ids = self._without_reserved(encoding, encoding.ids)
            tokens.append(both_ends(ids, max_tokens) or [0])
        return tokens

    def _without_reserved(self, encoding: Any, per_token: list[T]) -> list[T]:
        if not self.reserved:
            return per_token
        tokens = zip(per_token, encoding.ids, encoding.special_tokens_mask, strict=True)
        return [value for value, token, added in tokens if added or token not in self.reserved]

    def pair_tokens(
        self, texts: Sequence[str], pairs: Sequence[str], max_tokens: int
    ) -> list[tuple[list[int], list[int]]]:
        """Return the ids and token types of each two texts read as one, cutting the middle of each if need be."""
        prepared = [
            (self._prepared(first, max_tokens), self._prepared(second, max_tokens))
            for first, second in zip(texts, pairs, strict=True)
        ]
        return [self._cut_pair(encoding, max_tokens) for encoding in self._tokenizer.encode_batch_fast(prepared)]

    def _cut_pair(self, encoding: Any, max_tokens: int) -> tuple[list[int], list[int]]:
        ids = self._without_reserved(encoding, encoding.ids)
        types = self._without_reserved(encoding, encoding.type_ids)
        text_of_token = self._without_reserved(encoding, encoding.sequence_ids)
        second_start = text_of_token.index(1) if 1 in text_of_token else len(ids)
        first_places = list(range(second_start))
        second_places = list(range(second_start, len(ids)))

        # Each text may take half of the room, and whatever the other leaves.
        first_room = max(max_tokens // 2, max_tokens - len(second_places))
        kept = both_ends(first_places, first_room)
        kept += both_ends(second_places, max_tokens - len(kept))
        if not kept:
            return [0], [0]
        return [ids[place] for place in kept], [types[place] for place in kept]
