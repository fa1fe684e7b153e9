"""Processor instructions that the kernel needs and numba has no public name for."""

import sys
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 8
VECTOR_BYTES = 64  # Bytes that are handled at once, with a bit for each in a number.
_BYTES = ir.VectorType(ir.IntType(8), VECTOR_BYTES)


def _address(context: Any, builder: Any, kind: Any, array: Any, place: Any, of: Any = _BYTES) -> Any:
    view = context.make_array(kind)(context, builder, array)
    return builder.bitcast(builder.gep(view.data, [place]), of.as_pointer())


def _each(byte: int) -> Any:
    return _BYTES([byte] * VECTOR_BYTES)


def _bits(builder: Any, truths: Any) -> Any:
    bits = builder.bitcast(truths, ir.IntType(VECTOR_BYTES))
    return bits if sys.byteorder == "little" else builder.bitreverse(bits)


@intrinsic
def spell_ascii(typing_context: Any, source: Any, at: Any, target: Any, place: Any, fold: Any) -> Any:
    """Copy a block with letters and digits given their top bit, and spaces and controls made 0.

    `fold` puts letters in lower case. Return the bits of the bytes that are not ASCII, whose copies mean nothing.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def within(block: Any, first: str, last: str) -> Any:
            return builder.icmp_unsigned("<=", builder.sub(block, _each(ord(first))), _each(ord(last) - ord(first)))

        block = builder.load(_address(context, builder, source, *arguments[:2]), align=1)
        spelled = builder.select(within(block, "!", "~"), block, _each(0))
        spelled = builder.select(within(block, "0", "9"), builder.or_(block, _each(0x80)), spelled)
        letters = builder.or_(block, builder.select(arguments[4], _each(0xA0), _each(0x80)))
        spelled = builder.select(within(builder.or_(block, _each(0x20)), "a", "z"), letters, spelled)
        builder.store(spelled, _address(context, builder, target, *arguments[2:4]), align=1)
        return _bits(builder, builder.icmp_signed("<", block, _each(0)))

    return types.uint64(source, types.uint64, target, types.uint64, types.boolean), generate


@intrinsic
def bytes_above(typing_context: Any, array: Any, place: Any, floor: Any) -> Any:
    """Return the bits of a block's bytes that are above a constant."""
    if not isinstance(floor, types.IntegerLiteral):
        return None  # numba then asks again, with the constant's value.

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        block = builder.load(_address(context, builder, array, *arguments[:2]), align=1)
        return _bits(builder, builder.icmp_unsigned(">", block, _each(floor.literal_value)))

    return types.uint64(array, types.uint64, floor), generate


@intrinsic
def prefetch(typing_context: Any, array: Any, row: Any) -> Any:
    """Start loading `array[row]`. It never faults, and changes no result."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        view = context.make_array(array)(context, builder, arguments[0])
        place = context.cast(builder, arguments[1], row, types.intp)
        byte, word = ir.IntType(8).as_pointer(), ir.IntType(32)
        offset = builder.mul(place, builder.extract_value(view.strides, 0))
        address = builder.gep(builder.bitcast(view.data, byte), [offset])
        kind = ir.FunctionType(ir.VoidType(), [byte, word, word, word])
        # For reading, into every level of cache, as data (LLVM's language reference, llvm.prefetch).
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"),
            [address, word(0), word(3), word(1)],
        )
        return context.get_dummy_value()

    return types.void(array, row), generate


@intrinsic
def eight_bytes(typing_context: Any, array: Any, place: Any) -> Any:
    """Return `array[place : place + 8]` as one number, lowest byte first. All eight must be there."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        number = builder.load(_address(context, builder, array, arguments[0], arguments[1], ir.IntType(64)), align=1)
        return number if sys.byteorder == "little" else builder.bswap(number)

    return types.uint64(array, types.uint64), generate


@intrinsic
def sum_rows(typing_context: Any, sums: Any, matrix: Any, start: Any, rows: Any, factors: Any, count: Any) -> Any:
    """Do `sums[lanes] = factors[:count] @ matrix[rows[:count], lanes]` in one register, for `LANES` from `start`.

    The arrays are contiguous, with `rows` in uint32 and the rest in float32. Lanes past a row's end read what follows.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        out, table, places, scales = (
            context.make_array(signature.args[place])(context, builder, arguments[place]) for place in (0, 1, 3, 4)
        )
        vector, zeros = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)(None)

        def lanes(data: Any) -> Any:
            return builder.bitcast(builder.gep(data, [arguments[2]]), vector.as_pointer())

        total = cgutils.alloca_once_value(builder, vector(None))
        with cgutils.for_range(builder, arguments[5]) as loop:
            row, factor = (builder.load(builder.gep(array.data, [loop.index])) for array in (places, scales))
            offset = builder.mul(builder.zext(row, ir.IntType(64)), builder.extract_value(table.shape, 1))
            alone = builder.insert_element(vector(None), factor, ir.IntType(32)(0))
            own = builder.load(lanes(builder.gep(table.data, [offset])), align=4)
            term = builder.fmul(own, builder.shuffle_vector(alone, alone, zeros))
            builder.store(builder.fadd(builder.load(total), term), total)
        builder.store(builder.load(total), lanes(out.data), align=4)
        return context.get_dummy_value()

    return types.void(sums, matrix, types.uint64, rows, factors, types.uint64), generate


@intrinsic
def trailing_zeros(typing_context: Any, bits: Any) -> Any:
    """Return the place of the lowest bit that is set, or the number of bits if none is."""
    return bits(bits), lambda context, builder, signature, arguments: builder.cttz(arguments[0], cgutils.false_bit)
