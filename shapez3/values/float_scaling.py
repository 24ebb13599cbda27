"""A size times a float, rounded as the runtime rounds it: 90 x 0.7 is 62 in float64 and 63 in float32."""

from __future__ import annotations

import math
import struct
from fractions import Fraction
from itertools import islice

from shapez3.symbolic import Size, any_of, bounds, ite
from shapez3.trace.tracer import limit

_MANTISSA = {32: 24, 64: 53}
# A float64 holds every product that a simple scale makes of a size that a tensor can have.
_SIMPLE = 2**12
_MOST_EXCEPTIONS = 8  # sizes at which a product rounds otherwise than a simple fraction
_OVERFLOW = 2.0**128 - 2.0**103  # the least number that a float32 rounds to infinity
_LARGEST = 2**126  # short of where a float32 overflows


def to_float32(number: float) -> float:
    if abs(number) >= _OVERFLOW:
        return math.copysign(math.inf, number)
    rounded: float = struct.unpack("f", struct.pack("f", number))[0]
    return rounded


def scaled_size(size: Size, scale: float, bits: int) -> Size:
    """`floor(size * scale)` in floats of this many bits, for a size of 0 or more and a finite, positive scale."""
    if isinstance(size, int):
        if size > _LARGEST or size * scale > _LARGEST:
            limit(False, "float-scale", f"a size is scaled by {scale:g}, and floats that large are not followed")
        return math.floor(to_float32(to_float32(size) * scale) if bits == 32 else size * scale)
    numerator, denominator = scale.as_integer_ratio()
    if bits == 64 and numerator <= _SIMPLE:
        return size * numerator // denominator
    precision = _MANTISSA[bits]
    odd = numerator // (numerator & -numerator)
    if odd <= _SIMPLE:
        _limit_to(size, 2**precision // odd, bits)
        return size * numerator // denominator
    most = min(int(2 ** (precision - 2) / max(scale, 1)), 2**40)
    _limit_to(size, most, bits)
    top = int(min(bounds(size)[1], most))
    near = Fraction(scale).limit_denominator(1000)
    if top <= 2**16:
        excesses = ((n, scaled_size(n, scale, bits) - math.floor(n * near)) for n in range(top + 1))
        exceptions = list(islice((each for each in excesses if each[1]), _MOST_EXCEPTIONS + 1))
        if len(exceptions) <= _MOST_EXCEPTIONS:
            result = size * near.numerator // near.denominator
            for excess in sorted({excess for _, excess in exceptions}):
                result += ite(any_of(size == n for n, each in exceptions if each == excess), excess, 0)
            return result
    # The exact product rounds up to the next integer when it is within half a unit in the last place of it.
    # That unit doubles at each power of two. All is in units of 1 / (denominator * 2**precision).
    half_unit: Size = denominator // 2
    for exponent in range(math.ceil(top * scale).bit_length() + 1):
        half_unit = ite(size * numerator >= denominator << exponent, denominator << exponent, half_unit)
    return (size * (numerator << precision) + half_unit) // (denominator << precision)


def _limit_to(size: Size, most: int, bits: int) -> None:
    reason = f"a size is scaled in float{bits}, whose rounding is not followed above {most:,}"
    limit(size <= most, "float-scale", reason, "give the dims in that size an upper limit")
