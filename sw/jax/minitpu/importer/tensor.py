"""StableHLO's element types, and how the chip's types carry those that it lacks."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from .graph import Node, Shape, UnsupportedError


@dataclass(frozen=True)
class Element:
    """A 16-bit type other than bf16 is carried in 32 bits, and a 64-bit one in two u32."""

    name: str
    bits: int
    carrier: str

    @property
    def is_float(self) -> bool:
        return "f" in self.name

    @property
    def is_signed(self) -> bool:
        """Whether it is a signed integer."""
        return self.name.startswith("i")

    @property
    def is_native(self) -> bool:
        return self.name == self.carrier

    @property
    def is_wide(self) -> bool:
        return self.bits == 64

    @property
    def carriers(self) -> list[str]:
        return [self.carrier] * (2 if self.is_wide else 1)

    @property
    def range(self) -> tuple[float, float]:
        if self.is_float:
            return -float("inf"), float("inf")
        lowest = -(1 << (self.bits - 1)) if self.is_signed else 0
        return lowest, lowest + (1 << self.bits) - 1


# By their names in MLIR.
ELEMENTS = {
    "i1": Element("bool", 1, "bool"),
    "i8": Element("i8", 8, "i8"),
    "ui8": Element("u8", 8, "u8"),
    "i16": Element("i16", 16, "i32"),
    "ui16": Element("u16", 16, "u32"),
    "i32": Element("i32", 32, "i32"),
    "ui32": Element("u32", 32, "u32"),
    "i64": Element("i64", 64, "u32"),
    "ui64": Element("u64", 64, "u32"),
    "bf16": Element("bf16", 16, "bf16"),
    "f16": Element("f16", 16, "f32"),
    "f32": Element("f32", 32, "f32"),
}
BOOL, U8, I32, U32, F32 = (ELEMENTS[name] for name in ("i1", "ui8", "i32", "ui32", "f32"))

type TensorType = tuple[Element, Shape]


@dataclass(slots=True)
class Tensor:
    """A value of the module. A wide one has its low words first."""

    element: Element
    parts: Sequence[Node]

    @property
    def shape(self) -> Shape:
        return self.parts[0].shape

    @property
    def node(self) -> Node:
        if self.element.is_wide:
            raise UnsupportedError(f"this operation on {self.element.name}")
        return self.parts[0]

    def map(self, function: Callable[[Node], Node]) -> "Tensor":
        return Tensor(self.element, [function(part) for part in self.parts])


def flatten(tensors: Iterable[Tensor]) -> list[Node]:
    return [part for tensor in tensors for part in tensor.parts]


def unflatten(nodes: Iterable[Node], elements: Iterable[Element]) -> list[Tensor]:
    rest = iter(nodes)
    return [Tensor(element, [next(rest) for _ in element.carriers]) for element in elements]
