"""A multiply-add that rounds once. The chip's own rounds twice, so this uses 64-bit integers."""

import math

from .graph import Node
from .wide import OPERATIONS, Wide, select

# Both terms are lifted until their top bit is bit 61, or for a small product bit 60.
_PRODUCT_LIFT = 14
_ADDEND_LIFT = 38
_BIAS = 127 + 23


def _unpacked(x: Node) -> tuple[Node, Node]:
    """The size of a normal f32 is the first times 2 to the second."""
    bits = abs(x).view("u32")
    return bits & 0x7F_FFFF | 0x80_0000, (bits >> 23).view("i32") - _BIAS


def _aligned(size: Wide, shift: Node, is_negative: Node) -> Wide:
    """Shifts right. The last bit then also stands for all that were lost."""
    count = Wide(shift.view("u32"), size.low.like(0))
    kept = OPERATIONS["shift_right_logical"](size, count)
    is_exact = OPERATIONS["shift_left"](kept, count).equals(size)
    term = Wide(kept.low | (~is_exact).to("u32"), kept.high, is_signed=True)
    return select(is_negative, -term, term)


def multiply_add(a: Node, b: Node, c: Node) -> Node:
    (a_bits, a_scale), (b_bits, b_scale), (c_bits, c_scale) = map(_unpacked, (a, b, c))
    left, right = a_bits << _PRODUCT_LIFT // 2, b_bits << _PRODUCT_LIFT // 2
    product = Wide(left * right, left.apply("multiply_high", right))
    addend = Wide(c_bits.like(0), c_bits << _ADDEND_LIFT - 32)
    product_scale, addend_scale = a_scale + b_scale - _PRODUCT_LIFT, c_scale - _ADDEND_LIFT
    scale = product_scale.apply("maximum", addend_scale)
    total = _aligned(product, scale - product_scale, (a < 0) ^ (b < 0))
    total += _aligned(addend, scale - addend_scale, c < 0)

    rounded = total.to_f32()
    exponent = (abs(rounded).view("i32") >> 23) + scale
    scaled = (rounded.view("i32") + (scale << 23)).view("f32")
    scaled = (exponent > 254).select(rounded * math.inf, scaled)
    result = ((exponent < 1) | rounded.equals(0)).select(rounded * 0, scaled)

    # A zero, an infinity or a NaN leaves only one rounding to do.
    has_product = a.apply("is_finite") & b.apply("is_finite") & ~a.equals(0) & ~b.equals(0)
    result = c.equals(0).select(a * b, c.apply("is_finite").select(result, c))
    return has_product.select(result, a * b + c)
