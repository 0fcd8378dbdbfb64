"""`rng_bit_generator` as Philox 4x32-10, with the counters and the order of bits of XLA's CPU."""

import math
from collections.abc import Sequence

from .conversions import convert
from .graph import Node, UnsupportedError, from_columns
from .tensor import U32, Tensor
from .walk import Operation, Rule
from .wide import Wide

_ROUNDS = 10
_MULTIPLIERS = (0xD251_1F53, 0xCD9E_8D57)
_KEY_STEPS = (0x9E37_79B9, 0xBB67_AE85)


def _scrambled(key: Wide, counter: Sequence[Wide]) -> list[Node]:
    a, b, c, d = (word for half in counter for word in (half.low, half.high))
    first_key, second_key = key.low, key.high
    for _ in range(_ROUNDS):
        a, b, c, d = (
            c.apply("multiply_high", _MULTIPLIERS[1]) ^ b ^ first_key,
            c * _MULTIPLIERS[1],
            a.apply("multiply_high", _MULTIPLIERS[0]) ^ d ^ second_key,
            a * _MULTIPLIERS[0],
        )
        first_key, second_key = first_key + _KEY_STEPS[0], second_key + _KEY_STEPS[1]
    return [a, b, c, d]


def _advanced(counter: Sequence[Wide], steps: Node) -> list[Wide]:
    """Adds a u32 to a 128-bit counter."""
    zero = steps.like(0)
    low = counter[0] + Wide(steps, zero)
    return [low, counter[1] + Wide((low < counter[0]).to("u32"), zero)]


def _rng_bit_generator(op: Operation) -> list[Tensor]:
    (state,) = op.operands
    element, shape = op.results[1]
    if "THREE_FRY" in str(op["rng_algorithm"]):
        raise UnsupportedError("rng_bit_generator with the algorithm THREE_FRY")
    if not state.element.is_wide or state.shape not in ((2,), (3,)) or element.is_float:
        raise UnsupportedError("rng_bit_generator but from 2 or 3 u64 to integers")
    key, *rest = map(Wide, *(part.columns() for part in state.parts))
    counter = [*rest, key][:2]

    words = math.prod(shape) * len(element.carriers)
    blocks = -(-words // 4)
    scrambled = _scrambled(key, _advanced(counter, op.graph.iota("u32", (blocks,), 0)))
    bits = from_columns(scrambled).reshape((4 * blocks,)).slice(0, 0, words)
    if element.is_wide:
        output = Tensor(element, bits.reshape((*shape, 2)).columns())
    else:
        output = convert(Tensor(U32, [bits.reshape(shape)]), element)

    after = [key, *_advanced(counter, key.low.like(blocks))][: state.shape[0]]
    parts = [from_columns([x.low for x in after]), from_columns([x.high for x in after])]
    return [Tensor(state.element, parts), output]


RULES: dict[str, Rule] = {"stablehlo.rng_bit_generator": _rng_bit_generator}
