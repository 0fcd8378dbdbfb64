"""Constants, and operations that work on each element by itself."""

from collections.abc import Sequence
from functools import partial

from jaxlib.mlir.dialects import stablehlo

from . import wide
from .conversions import as_wide, bitcast, constant, convert, from_wide, narrowed
from .fused import multiply_add
from .graph import Node, UnsupportedError
from .syntax import elements, is_total_order
from .tensor import BOOL, F32, I32, U32, Tensor
from .walk import Operation, Rule

_SAME_NAMES = (
    "abs", "add", "and", "atan2", "cbrt", "ceil", "clamp", "count_leading_zeros", "divide", "exp2",
    "floor", "log", "log2", "logistic", "maximum", "minimum", "multiply", "negate", "not", "or",
    "power", "remainder", "rsqrt", "shift_left", "shift_right_arithmetic", "shift_right_logical",
    "sign", "sqrt", "subtract", "tan", "tanh", "xor",
)  # fmt: skip
_GRAPH_NAMES = {name: name for name in _SAME_NAMES} | {
    "cosine": "cos",
    "exponential": "exp",
    "exponential_minus_one": "expm1",
    "log_plus_one": "log1p",
    "popcnt": "count_ones",
    "round_nearest_afz": "round_away",
    "round_nearest_even": "round",
    "sine": "sin",
}
_ON_BOOLS = {"add": "or", "multiply": "and"}
# Their results need no wrapping or rounding.
_EXACT = {"and", "or", "xor", "minimum", "maximum", "clamp", "sign"}
_DIRECTIONS = {
    "EQ": "equal",
    "NE": "not_equal",
    "LT": "less",
    "LE": "less_equal",
    "GT": "greater",
    "GE": "greater_equal",
}


def _on_16_bit_integers(name: str, first: Node, rest: Sequence[Node]) -> Node:
    """Some operations would see what the carrier holds above the 16 bits."""
    if name == "shift_right_arithmetic":
        return (first << 16).apply(name, 16).apply(name, *rest)
    if name == "count_leading_zeros":
        return (first & 0xFFFF).apply(name) - 16
    return (first & 0xFFFF if name in ("shift_right_logical", "count_ones") else first).apply(
        name, *rest
    )


def apply(name: str, operands: Sequence[Tensor]) -> Tensor:
    """The operation of that name in the graph, on any type."""
    element = operands[0].element
    if element.is_wide:
        if name not in wide.OPERATIONS:
            raise UnsupportedError(f"{name} on {element.name}")
        return from_wide(element, wide.OPERATIONS[name](*map(as_wide, operands)))
    first, *rest = (operand.node for operand in operands)
    if element == BOOL:
        name = _ON_BOOLS.get(name, name)
    if element.is_native or name in _EXACT:
        return Tensor(element, [first.apply(name, *rest)])
    if element.is_float:
        return narrowed(element, first.apply(name, *rest))
    return narrowed(element, _on_16_bit_integers(name, first, rest))


def _arithmetic(name: str, op: Operation) -> list[Tensor]:
    return [apply(name, op.operands)]


def _compare(op: Operation) -> list[Tensor]:
    name = _DIRECTIONS[stablehlo.ComparisonDirectionAttr(op["comparison_direction"]).value]
    a, b = op.operands
    if a.element.is_wide:
        return [Tensor(BOOL, [wide.COMPARISONS[name](as_wide(a), as_wide(b))])]
    x, y = a.node, b.node
    if a.element.is_float and is_total_order(op.mlir):
        x, y = (op.graph.elementwise("total_order_key", "i32", [node], {}) for node in (x, y))
    return [Tensor(BOOL, [x.apply(name, y)])]


def _select(op: Operation) -> list[Tensor]:
    condition, a, b = op.operands
    return [Tensor(a.element, list(map(condition.node.select, a.parts, b.parts)))]


def _reduce_precision(op: Operation) -> list[Tensor]:
    (x,) = op.operands
    exponent, fraction = op.integer("exponent_bits"), op.integer("mantissa_bits")
    if x.element.name == "f16" and exponent >= 5:
        exponent = 8  # Its own subnormals stay.
    rounded = x.node.apply("reduce_precision", exponent_bits=exponent, fraction_bits=fraction)
    return [narrowed(x.element, rounded)]


def _fma(op: Operation) -> list[Tensor]:
    result = multiply_add(*(x.node.to("f32") for x in op.operands))
    return [convert(Tensor(F32, [result]), op.element)]


def _iota(op: Operation) -> list[Tensor]:
    element = op.element if op.element.is_native else U32 if op.element.is_wide else I32
    counts = op.graph.iota(element.carrier, op.shape, op.integer("iota_dimension"))
    return [convert(Tensor(element, [counts]), op.element)]


RULES: dict[str, Rule] = {
    **{f"stablehlo.{name}": partial(_arithmetic, ours) for name, ours in _GRAPH_NAMES.items()},
    "stablehlo.compare": _compare,
    "stablehlo.fma": _fma,
    "stablehlo.select": _select,
    "stablehlo.is_finite": lambda op: [Tensor(BOOL, [op.operands[0].node.apply("is_finite")])],
    "stablehlo.reduce_precision": _reduce_precision,
    "stablehlo.convert": lambda op: [convert(op.operands[0], op.element)],
    "stablehlo.bitcast_convert": lambda op: [bitcast(op.operands[0], op.element, op.shape)],
    "stablehlo.iota": _iota,
    **dict.fromkeys(
        ["stablehlo.constant", "sdy.constant"],
        lambda op: [constant(op.graph, op.element, elements(op["value"]))],
    ),
}
