"""64-bit integers as pairs of u32."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from .graph import Node


@dataclass(frozen=True)
class Wide:
    low: Node
    high: Node
    is_signed: bool = False

    def with_words(self, low: Node, high: Node) -> Wide:
        return Wide(low, high, self.is_signed)

    def number(self, value: int) -> Wide:
        return self.with_words(self.low.like(value % 2**32), self.low.like((value >> 32) % 2**32))

    def unsigned(self) -> Wide:
        return Wide(self.low, self.high)

    def is_negative(self) -> Node:
        return self.high.view("i32") < 0

    def by_word(self, op: str, *others: Wide) -> Wide:
        return self.with_words(
            self.low.apply(op, *(x.low for x in others)),
            self.high.apply(op, *(x.high for x in others)),
        )

    def __add__(self, other: Wide) -> Wide:
        low = self.low + other.low
        return self.with_words(low, self.high + other.high + (low < other.low).to("u32"))

    def __sub__(self, other: Wide) -> Wide:
        borrow = (self.low < other.low).to("u32")
        return self.with_words(self.low - other.low, self.high - other.high - borrow)

    def __neg__(self) -> Wide:
        return self.number(0) - self

    def __abs__(self) -> Wide:
        return select(self.is_negative(), -self, self) if self.is_signed else self

    def __mul__(self, other: Wide) -> Wide:
        carry = self.low.apply("multiply_high", other.low)
        high = carry + self.low * other.high + self.high * other.low
        return self.with_words(self.low * other.low, high)

    def __lt__(self, other: Wide) -> Node:
        top = "i32" if self.is_signed else "u32"
        is_lower = self.high.view(top) < other.high.view(top)
        return is_lower | (self.high.equals(other.high) & (self.low < other.low))

    def equals(self, other: Wide) -> Node:
        return self.low.equals(other.low) & self.high.equals(other.high)

    def to_f32(self) -> Node:
        size = abs(self)
        # The top 32 bits, of which the last also stands for all below, round as the whole would.
        zeros = size.high.apply("count_leading_zeros")
        dropped = 32 - zeros
        top = size.high << zeros | size.low >> dropped | (size.low << zeros).apply("minimum", 1)
        result = top.to("f32") * ((dropped + 127) << 23).view("f32")
        return self.is_negative().select(-result, result) if self.is_signed else result

    def to_index(self) -> Node:
        """The nearest i32."""
        lowest, highest = self.number(-(2**31) if self.is_signed else 0), self.number(2**31 - 1)
        return _minimum(_maximum(self, lowest), highest).low.view("i32")


def select(condition: Node, a: Wide, b: Wide) -> Wide:
    return a.with_words(condition.select(a.low, b.low), condition.select(a.high, b.high))


def _minimum(a: Wide, b: Wide) -> Wide:
    return select(a < b, a, b)


def _maximum(a: Wide, b: Wide) -> Wide:
    return select(a < b, b, a)


def _truncated(x: Node) -> Wide:
    """An f32 below 2^64. One that is negative or NaN gives 0."""
    high = (x * 2.0**-32).to("u32")
    return Wide((x - high.to("f32") * 2.0**32).to("u32"), high)


def from_f32(x: Node, *, is_signed: bool) -> Wide:
    """Truncates and saturates."""
    size = _truncated(abs(x) if is_signed else x)
    if not is_signed:
        return select(x >= 2.0**64, size.number(-1), size)
    inside = select(x < -(2.0**63), size.number(-(2**63)), select(x < 0, -size, size))
    result = select(x >= 2.0**63, size.number(2**63 - 1), inside)
    return Wide(result.low, result.high, is_signed=True)


def _shift_count(count: Wide) -> Node:
    return count.high.equals(0).select(count.low.apply("minimum", 64), 64)


# A u32 shift by 32 or more gives 0, and so does one by a count that has wrapped below 0.
def _shift_left(x: Wide, count: Wide) -> Wide:
    n = _shift_count(count)
    return x.with_words(x.low << n, x.high << n | x.low >> (32 - n) | x.low << (n - 32))


def _shift_right_logical(x: Wide, count: Wide) -> Wide:
    n = _shift_count(count)
    return x.with_words(x.low >> n | x.high << (32 - n) | x.high >> (n - 32), x.high >> n)


def _shift_right_arithmetic(x: Wide, count: Wide) -> Wide:
    fill = x.high.apply("shift_right_arithmetic", 31)
    mask = Wide(fill, fill)
    return _shift_right_logical(x.by_word("xor", mask), count).by_word("xor", mask)


def _divide(a: Wide, b: Wide) -> tuple[Wide, Wide]:
    """The quotient and remainder. As for 32 bits, x / 0 has every bit set and x % 0 is x."""
    rest, divisor = abs(a).unsigned(), abs(b).unsigned()
    # Lowered by more than every rounding error, so no estimate is too large. Each gains 18 bits.
    inverse = divisor.to_f32().apply("reciprocal") * (1 - 2.0**-19)
    quotient = rest.number(0)
    for _ in range(4):
        estimate = _truncated(rest.to_f32() * inverse)
        quotient, rest = quotient + estimate, rest - estimate * divisor
    is_done = rest < divisor
    quotient = select(is_done, quotient, quotient + rest.number(1))
    rest = select(is_done, rest, rest - divisor)
    if a.is_signed:
        quotient = select(a.is_negative() ^ b.is_negative(), -quotient, quotient)
        rest = select(a.is_negative(), -rest, rest)
    return select(b.equals(b.number(0)), b.number(-1), quotient), rest


def _sign(x: Wide) -> Wide:
    size = x.with_words((x.low | x.high).apply("minimum", 1), x.low.like(0))
    return select(x.is_negative(), x.number(-1), size) if x.is_signed else size


def _count_ones(x: Wide) -> Wide:
    counts = x.by_word("count_ones")
    return x.with_words(counts.low + counts.high, x.low.like(0))


def _count_leading_zeros(x: Wide) -> Wide:
    counts = x.by_word("count_leading_zeros")
    return x.with_words(x.high.equals(0).select(counts.low + 32, counts.high), x.low.like(0))


# By their names in the graph.
OPERATIONS: dict[str, Callable[..., Wide]] = {
    "add": Wide.__add__,
    "subtract": Wide.__sub__,
    "multiply": Wide.__mul__,
    "divide": lambda a, b: _divide(a, b)[0],
    "remainder": lambda a, b: _divide(a, b)[1],
    "negate": Wide.__neg__,
    "abs": Wide.__abs__,
    "sign": _sign,
    "minimum": _minimum,
    "maximum": _maximum,
    "clamp": lambda low, x, high: _minimum(_maximum(x, low), high),
    "not": lambda x: x.by_word("not"),
    "and": lambda a, b: a.by_word("and", b),
    "or": lambda a, b: a.by_word("or", b),
    "xor": lambda a, b: a.by_word("xor", b),
    "shift_left": _shift_left,
    "shift_right_logical": _shift_right_logical,
    "shift_right_arithmetic": _shift_right_arithmetic,
    "count_ones": _count_ones,
    "count_leading_zeros": _count_leading_zeros,
}
COMPARISONS: dict[str, Callable[[Wide, Wide], Node]] = {
    "equal": Wide.equals,
    "not_equal": lambda a, b: ~a.equals(b),
    "less": lambda a, b: a < b,
    "less_equal": lambda a, b: ~(b < a),
    "greater": lambda a, b: b < a,
    "greater_equal": lambda a, b: ~(a < b),
}
