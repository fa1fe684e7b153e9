"""The n-gram kernel: from UTF-8 bytes to 32-bit keys, counts and scores.

The hash is part of the model format. A word is hashed eight bytes at a time, as `_spell` writes it; an n-gram's hash is
a chain of multiplications over its words or characters, cut to the top 32 bits. Zero is never a key, and
marks an empty slot.

`sizes` holds the shortest and longest word n-gram, then the shortest and longest character n-gram; zeros mean none.
Its last entry is 1 if character n-grams run on from one word into the next.
Indices are unsigned throughout, which spares numba a test for negative ones on every access.
"""

import numpy as np
from numpy import float32, ndarray, uint32, uint64

from tellwhich.base.compiling import compiled, inlined
from tellwhich.features.ngrams.characters import IGNORED, LETTER, MARK, PUNCTUATION, SOLO, SPACE, TABLE_SIZE
from tellwhich.features.ngrams.instructions import (
    LANES,
    VECTOR_BYTES,
    bytes_above,
    eight_bytes,
    prefetch,
    spell_ascii,
    sum_rows,
    trailing_zeros,
)

FIELD_BREAK = 0xFF  # Never part of UTF-8. What follows it hashes apart from what went before.
MOST_REPEATS = 255
UNNORMALISED, EUCLIDEAN, MEAN = range(3)
FNV_OFFSET, FNV_PRIME = uint64(0xCBF29CE484222325), uint64(0x100000001B3)
GOLDEN, CHARACTER_SEED = uint64(0x9E3779B97F4A7C15), uint64(0x2545F4914F6CDD1D)
ZERO, ONE, EIGHT, LOW = uint64(0), uint64(1), uint64(8), uint64(0xFFFFFFFF)
TOP_BITS, WIDE = uint64(0x8080808080808080), uint64(VECTOR_BYTES)
FEWEST_SLOTS = 512
# A text with too many n-grams for a table of MOST_SLOTS is counted in passes, each for the keys that share their top
# bits. A pass needs a byte for each value of the other bits, and that table's memory holds just so many.
PASS_BITS = 28
MOST_SLOTS = 2**PASS_BITS // 8
LONG_TEXT_BYTES = 100_000  # Past this, room is made by the character, which for Chinese is a third as much.
AHEAD = uint64(24)  # How many keys ahead to ask the memory for a slot.


def _ascii_spelling(character: str, keep_case: bool) -> int:
    if character.isalnum():
        return ord(character if keep_case else character.lower()) | 0x80
    return ord(character) if " " < character <= "~" else 0


# Of ASCII characters: in lower case, and as they are.
SPELLINGS = np.array([[_ascii_spelling(chr(code), keep) for code in range(128)] for keep in (False, True)], np.uint8)


@inlined
def character_at(data: ndarray, at: uint64, table: ndarray) -> tuple[uint64, uint64, uint64]:
    """Return the kind and code of the character at a place, and the place after it."""
    code = uint64(data[at])
    at += ONE
    if code >= 0x80:
        if code == FIELD_BREAK:
            return uint64(SPACE), uint64(TABLE_SIZE), at
        following = 1 if code < 0xE0 else 2 if code < 0xF0 else 3
        code &= uint64(0x3F >> following)
        for _ in range(following):
            code = code << uint64(6) | uint64(data[at]) & uint64(0x3F)
            at += ONE
        if code >= TABLE_SIZE:
            return uint64(IGNORED if code >= 0xE0000 else SOLO), code, at
    entry = uint64(table[code])
    return entry >> uint64(24), entry & uint64(0xFFFFFF), at


@inlined
def _spell(data: ndarray, at: uint64, end: uint64, table: ndarray, spelled: ndarray) -> tuple[uint64, uint64]:
    """Respell one field so that words are easy to find. Return the place after it, and the bytes written.

    A space becomes 0, ASCII punctuation stays, and every byte of a longer word has its top bit set. Other characters
    take three bytes, and those that stand alone get a space on each side.
    """
    folds = table[65] & 32 != 0  # The table shows whether "A" keeps its case.
    ascii_ = SPELLINGS[uint64(not folds)]
    size, closed = ZERO, ~ZERO
    while at < end:
        if data[at] < 0x80 and at + WIDE <= len(data):
            run = min(trailing_zeros(spell_ascii(data, at, spelled, size, folds)), end - at)
            at, size = at + run, size + run
            continue
        while at < end and data[at] < 0x80:
            spelled[size] = ascii_[data[at]]
            at, size = at + ONE, size + ONE
        if at == end:
            break
        kind, code, at = character_at(data, at, table)
        if kind == SPACE and code == TABLE_SIZE:
            break
        if kind == SPACE or code < 0x80:
            spelled[size] = 0 if kind == SPACE else ascii_[code]
            size += ONE
        elif kind != IGNORED:
            alone = kind > MARK
            if alone:
                spelled[size] = 0
                size += ONE
            elif kind == MARK and size == closed:
                size, alone = size - ONE, True
            elif kind == MARK and size and 0 < spelled[size - ONE] < 0x80:
                spelled[size - ONE], spelled[size] = 0, spelled[size - ONE] | 0x80
                size, alone = size + ONE, True
            for step in range(uint64(3)):
                spelled[size + step] = (code >> uint64(14) - uint64(7) * step) & uint64(0x7F) | uint64(0x80)
            spelled[size + uint64(3)] = 0
            size += uint64(3) + uint64(alone)
            closed = size if alone else closed
    return at, size


@inlined
def _mixed(state: uint64, piece: uint64) -> uint64:
    state = (state ^ piece) * GOLDEN
    return state ^ state >> uint64(32)


@inlined
def _hash_word(spelled: ndarray, at: uint64, state: uint64) -> uint64:
    """Return the hash of the word that starts here. Most take one step, and so no branch that is hard to predict."""
    piece = eight_bytes(spelled, at)
    # Punctuation is a word of one byte, hashed with its top bit set like any other.
    piece = piece if piece & uint64(0x80) else piece & uint64(0x7F) | uint64(0x80)
    while piece & TOP_BITS == TOP_BITS:
        state, at = _mixed(state, piece), at + EIGHT
        piece = eight_bytes(spelled, at)
    stops = ~piece & TOP_BITS
    return _mixed(state, piece & (stops ^ stops - ONE) >> EIGHT)


@inlined
def _words(data: ndarray, at: uint64, end: uint64, table: ndarray, units: ndarray, spelled: ndarray) -> uint64:
    """Put each word's hash in `units`, from place 1, and return their number."""
    count, seed = ZERO, FNV_OFFSET
    while at < end:
        at, size = _spell(data, at, end, table, spelled)
        for step in range(WIDE):
            spelled[size + step] = 0
        before = ZERO
        for block in range(ZERO, size, WIDE):
            joining = bytes_above(spelled, block, 0x7F)
            starts = bytes_above(spelled, block, 0) & ~(joining & (joining << ONE | before))
            before = joining >> WIDE - ONE
            while starts:
                count += ONE
                units[count] = _hash_word(spelled, block + trailing_zeros(starts), seed)
                starts &= starts - ONE
        seed += GOLDEN
    return count


@inlined
def _characters(data: ndarray, at: uint64, end: uint64, table: ndarray, units: ndarray) -> uint64:
    """Put the characters in `units`, from place 1, with one space for each gap and at each end."""
    count, field, before = ONE, ZERO, uint64(SPACE)
    units[1] = 32
    while at < end:
        kind, code, at = character_at(data, at, table)
        if kind != IGNORED:
            units[count + ONE] = uint64(32) if kind == SPACE else code + field
            count += uint64((kind != SPACE) | (before != SPACE))
            field += uint64((kind == SPACE) & (code == TABLE_SIZE)) << uint64(21)
            before = kind
    units[count + ONE] = 32
    return ZERO if count == ONE else count + uint64(before != SPACE)


@inlined
def _key(state: uint64) -> uint32:
    return uint32(max(((state ^ state >> uint64(29)) * GOLDEN) >> uint64(32), ONE))


@inlined
def _chain(
    units: ndarray, count: uint64, low: int, high: int, seed: uint64, states: ndarray, keys: ndarray, filled: uint64
) -> uint64:
    """Append the keys of all runs of `low` to `high` units."""
    for size in range(ONE, min(uint64(high), count) + ONE):
        runs = count - size + ONE
        for place in range(runs):
            states[place] = state = ((seed if size == ONE else states[place]) + units[place + size]) * GOLDEN
            keys[filled + place] = _key(state)
        filled += runs * uint64(size >= low)  # The keys of shorter runs are written over.
    return filled


@inlined
def _chain_within_words(
    units: ndarray, count: uint64, low: int, high: int, states: ndarray, keys: ndarray, filled: uint64
) -> uint64:
    """As `_chain`, for the characters of each word in turn, with the space on either side of it."""
    opening = ONE
    for place in range(uint64(2), count + ONE):
        if units[place] == 32:
            word = units[opening - ONE :]
            filled = _chain(word, place - opening + ONE, low, high, CHARACTER_SEED, states, keys, filled)
            opening = place
    return filled


@inlined
def _is_among(sorted_keys: ndarray, key: uint32) -> bool:
    """With numba's `searchsorted`, loading the kernel would import SciPy, which takes a fifth of a second."""
    low, high = 0, len(sorted_keys) - 1
    while low < high:
        middle = (low + high) // 2
        if sorted_keys[middle] < key:
            low = middle + 1
        else:
            high = middle
    return sorted_keys[low] == key


@inlined
def _without(stop_keys: ndarray, units: ndarray, count: uint64) -> uint64:
    kept = ZERO
    for place in range(ONE, count + ONE):
        if not _is_among(stop_keys, _key(units[place] * GOLDEN)):
            kept += ONE
            units[kept] = units[place]
    return kept


@inlined
def _slot_of(slots: ndarray, key: uint64, mask: uint64) -> uint64:
    """Return the slot that holds a key in its top half, or the empty one where it belongs."""
    slot = key & mask
    # One test for both, since only a collision is rare enough to predict.
    while min(slots[slot], slots[slot] >> uint64(32) ^ key) != ZERO:
        slot = (slot + ONE) & mask
    return slot


@inlined
def _tally(keys: ndarray, total: uint64, seen: ndarray, repeats: ndarray) -> uint64:
    """Move each distinct key to the front, in order of first use, with its count in `repeats`.

    `seen` is a hash table of keys above counts, which is all zeros before and after.
    """
    mask = uint64(FEWEST_SLOTS - 1)
    while mask < total * uint64(8) and mask < uint64(len(seen) - 1):
        mask = mask * uint64(2) + ONE
    distinct = ZERO
    for place in range(total):
        key = uint64(keys[place])
        slot = _slot_of(seen, key, mask)
        entry = seen[slot]
        seen[slot] = (entry | key << uint64(32)) + ONE
        keys[distinct] = slot
        distinct += uint64(entry == ZERO)
    for place in range(distinct):
        slot = keys[place]
        keys[place], repeats[place] = seen[slot] >> uint64(32), min(seen[slot] & LOW, uint64(MOST_REPEATS))
        seen[slot] = 0
    return distinct


@compiled
def _tally_in_passes(keys: ndarray, total: uint64, seen: ndarray, repeats: ndarray) -> uint64:
    """Do as `_tally` does, in a fixed amount of memory."""
    tallies, shift, mask = seen.view(np.uint8), uint64(PASS_BITS), uint64(2**PASS_BITS - 1)
    for top in range(uint64(2 ** (32 - PASS_BITS))):
        for place in range(total):
            if keys[place] >> shift == top and tallies[keys[place] & mask] < MOST_REPEATS:
                tallies[keys[place] & mask] += 1
        # A key's first use takes its tally, and leaves zero for the later ones.
        for place in range(total):
            if keys[place] >> shift == top:
                repeats[place] = tallies[keys[place] & mask]
                tallies[keys[place] & mask] = 0
    distinct = ZERO
    for place in range(total):
        if repeats[place]:
            keys[distinct], repeats[distinct] = keys[place], repeats[place]
            distinct += ONE
    return distinct


@inlined
def _most_characters(data: ndarray, start: int, end: int) -> int:
    if end - start < LONG_TEXT_BYTES:
        return end - start
    characters = 0
    for at in range(uint64(start), uint64(end)):
        characters += data[at] & 0xC0 != 0x80  # Such bytes continue a character.
    return characters


@inlined
def _most_keys(characters: int, sizes: tuple) -> int:
    _, longest_words, shortest_characters, longest_characters, _ = sizes
    character_sizes = longest_characters - max(0, shortest_characters - 1)
    if shortest_characters == 1:  # Taken singly, the space between two words counts for both.
        character_sizes += 1
    return (characters + 3) * (longest_words + character_sizes)


@compiled
def _room(data: ndarray, offsets: ndarray, sizes: tuple) -> tuple[ndarray, ...]:
    """Return scratch arrays large enough for the longest text."""
    longest = most_bytes = 0
    for row in range(len(offsets) - 1):
        longest = max(longest, _most_characters(data, offsets[row], offsets[row + 1]))
        most_bytes = max(most_bytes, offsets[row + 1] - offsets[row])
    most = _most_keys(longest, sizes) + 1
    units, states = np.empty(longest + 4, np.uint64), np.empty(longest + 4, np.uint64)
    keys = np.empty(most, np.uint32)
    # A byte is spelled in three at most. A whole vector is written, and eight bytes are read, past the end.
    spelled = np.empty(3 * most_bytes + VECTOR_BYTES + 8, np.uint8)
    return units, states, keys, spelled


@inlined
def _ngrams(
    data: ndarray, start: int, end: int, table: ndarray, sizes: tuple, stop_keys: ndarray, room: tuple
) -> uint64:
    """Leave the key of each of one text's n-grams in `room`, and return their number."""
    units, states, keys, spelled = room
    shortest_words, longest_words, shortest_characters, longest_characters, across_words = sizes
    total = ZERO
    if longest_words:
        count = _words(data, uint64(start), uint64(end), table, units, spelled)
        if len(stop_keys):
            count = _without(stop_keys, units, count)
        total = _chain(units, count, shortest_words, longest_words, ZERO, states, keys, total)
    if longest_characters:
        count = _characters(data, uint64(start), uint64(end), table, units)
        if across_words:
            total = _chain(units, count, shortest_characters, longest_characters, CHARACTER_SEED, states, keys, total)
        else:
            total = _chain_within_words(units, count, shortest_characters, longest_characters, states, keys, total)
    return total


@compiled
def count_keys(
    data: ndarray, offsets: ndarray, table: ndarray, sizes: tuple, stop_keys: ndarray
) -> tuple[ndarray, ndarray, ndarray]:
    """Return each text's number of distinct n-grams, and then all their keys and counts end to end."""
    room = _room(data, offsets, sizes)
    _, _, own_keys, _ = room
    own_counts, slots = np.empty(len(own_keys), np.uint8), FEWEST_SLOTS
    while slots < min(2 * len(own_keys), MOST_SLOTS):
        slots *= 2
    seen = np.zeros(slots, np.uint64)
    rows = len(offsets) - 1
    most = 0
    for row in range(rows):
        most += _most_keys(_most_characters(data, offsets[row], offsets[row + 1]), sizes)
    lengths, keys, counts = np.empty(rows, np.int64), np.empty(most, np.uint32), np.empty(most, np.uint8)
    filled = ZERO
    for row in range(rows):
        total = _ngrams(data, offsets[row], offsets[row + 1], table, sizes, stop_keys, room)
        if total > MOST_SLOTS // 2:
            distinct = _tally_in_passes(own_keys, total, seen, own_counts)
        else:
            distinct = _tally(own_keys, total, seen, own_counts)
        for place in range(distinct):
            keys[filled + place] = own_keys[place]
            counts[filled + place] = own_counts[place]
        lengths[row] = distinct
        filled += distinct
    return lengths, keys[:filled].copy(), counts[:filled].copy()


def index_keys(keys: ndarray, size: int) -> ndarray:
    """Return a hash table of `size` slots, a power of two, each holding a key above its place counted from 1."""
    slots = np.zeros(size, np.uint64)  # Made here, since NumPy asks for huge pages and numba does not.
    _index(keys, slots)
    return slots


@compiled
def _index(keys: ndarray, slots: ndarray) -> None:
    mask = uint64(len(slots) - 1)
    for place in range(uint64(len(keys))):
        prefetch(slots, keys[min(place + AHEAD, uint64(len(keys) - 1))] & mask)
        slots[_slot_of(slots, uint64(keys[place]), mask)] = uint64(keys[place]) << uint64(32) | place + ONE


@compiled
def intern_keys(keys: ndarray, slots: ndarray, known: ndarray, columns: int) -> tuple[int, int]:
    """Replace keys by columns, adding new ones to `known` until it is full. Return the keys done and the columns."""
    mask = uint64(len(slots) - 1)
    for place in range(uint64(len(keys))):
        if columns == len(known):
            return np.int64(place), columns
        prefetch(slots, keys[min(place + AHEAD, uint64(len(keys) - 1))] & mask)
        key = uint64(keys[place])
        slot = _slot_of(slots, key, mask)
        new = uint64(slots[slot] == ZERO)
        known[uint64(columns)] = key
        columns += np.int64(new)
        slots[slot] |= (key << uint64(32) | uint64(columns)) * new
        keys[place] = (slots[slot] & LOW) - ONE
    return len(keys), columns


@compiled
def look_up(keys: ndarray, slots: ndarray) -> None:
    """Replace keys by their places counted from 1, or by 0 where the table lacks them."""
    mask = uint64(len(slots) - 1)
    for place in range(uint64(len(keys))):
        prefetch(slots, keys[min(place + AHEAD, uint64(len(keys) - 1))] & mask)
        keys[place] = slots[_slot_of(slots, uint64(keys[place]), mask)] & LOW


@inlined
def _known_columns(keys: ndarray, total: uint64, slots: ndarray, tallies: ndarray, weights: ndarray) -> uint64:
    """Replace the keys by the places of those that `slots` has, count their uses, and return their number."""
    mask = uint64(len(slots) - 1)
    for place in range(min(total, AHEAD)):
        prefetch(slots, keys[place] & mask)
    known = ZERO
    for place in range(total):
        prefetch(slots, keys[min(place + AHEAD, total - ONE)] & mask)
        column = slots[_slot_of(slots, uint64(keys[place]), mask)] & LOW
        keys[known] = column
        known += uint64(column != ZERO)
    for place in range(known):
        column = keys[place]
        prefetch(weights, column)
        tallies[column] += tallies[column] < MOST_REPEATS
    return known


@inlined
def _first_uses(columns: ndarray, known: uint64, tallies: ndarray, values: ndarray, factors: ndarray) -> uint64:
    """Keep each column once, with the value of its count in `factors`. That leaves `tallies` all zeros again."""
    distinct = ZERO
    for place in range(known):
        column = columns[place]
        count = tallies[column]
        tallies[column] = 0
        columns[distinct], factors[distinct] = column, values[count]
        distinct += uint64(count != 0)
    return distinct


@compiled
def score_texts(
    data: ndarray,
    offsets: ndarray,
    tallies: ndarray,
    table: ndarray,
    sizes: tuple,
    stop_keys: ndarray,
    slots: ndarray,
    weights: ndarray,
    values: ndarray,
    norm: int,
) -> ndarray:
    """Return the sum of each text's rows of `weights`, times `values` of their counts, over the text's length.

    Row 0 of `weights` is zeros, for unknown n-grams, and `LANES` spare rows end it. Its last column scales the length.
    `tallies` is this thread's own, with a zero for each place that `slots` can give.
    """
    room = _room(data, offsets, sizes)
    _, _, keys, _ = room
    outputs = uint64(weights.shape[1] - 1)
    scores = np.empty((len(offsets) - 1, outputs), np.float32)
    factors, sums = np.empty(len(keys), np.float32), np.empty(outputs + uint64(LANES), np.float32)
    for row in range(len(offsets) - 1):
        total = _ngrams(data, offsets[row], offsets[row + 1], table, sizes, stop_keys, room)
        distinct = _first_uses(keys, _known_columns(keys, total, slots, tallies, weights), tallies, values, factors)
        length = first = float32(0)
        for place in range(distinct):
            scaled = factors[place] * weights[keys[place], outputs]
            length += scaled * scaled if norm == EUCLIDEAN else scaled
            first += factors[place] * weights[keys[place], 0]
        sums[0] = first
        for start in range(ONE, outputs, uint64(LANES)):
            sum_rows(sums, weights, start, keys, factors, distinct)
        inverse = float32(1)
        if norm != UNNORMALISED and length > 0:
            inverse /= np.sqrt(length) if norm == EUCLIDEAN else length
        for output in range(outputs):
            scores[row, output] = sums[output] * inverse
    return scores


@compiled
def choose_class(
    data: bytes,
    tallies: ndarray,
    table: ndarray,
    sizes: tuple,
    stop_keys: ndarray,
    slots: ndarray,
    weights: ndarray,
    values: ndarray,
    norm: int,
    slopes: ndarray,
    offsets: ndarray,
) -> int:
    """Return the place of the highest of one text's `scores @ slopes + offsets`; if alone, whether it is positive."""
    text = np.frombuffer(data, np.uint8)
    scores = score_texts(text, np.array([0, len(data)]), tallies, table, sizes, stop_keys, slots, weights, values, norm)
    logits = offsets.copy()
    for source in range(len(logits)):
        for output in range(uint64(len(logits))):
            logits[output] += scores[0, source] * slopes[source, output]
    return np.argmax(logits) if len(logits) > 1 else np.int64(logits[0] > 0)


@compiled
def fingerprint_texts(data: ndarray, offsets: ndarray, table: ndarray) -> ndarray:
    """Return a 64-bit hash of each text that ignores case, spaces and, if there is anything else, punctuation."""
    prints = np.empty(len(offsets) - 1, np.uint64)
    for row in range(len(prints)):
        state = FNV_OFFSET
        for also in (LETTER, PUNCTUATION):
            at, end = uint64(offsets[row]), uint64(offsets[row + 1])
            while at < end:
                kind, code, at = character_at(data, at, table)
                counts = uint64((1 << LETTER | 1 << MARK | 1 << SOLO | 1 << also) >> kind) & ONE
                state = (state ^ code * counts) * (ONE + (FNV_PRIME - ONE) * counts)
            if state != FNV_OFFSET:
                break
        prints[row] = (state ^ state >> uint64(29)) * GOLDEN
    return prints
