"""Loops and branches."""

from jaxlib.mlir import ir

from .graph import Node, Region
from .tensor import Tensor, flatten, unflatten
from .walk import Operation, Rule


def _while(op: Operation) -> list[Tensor]:
    condition, body = op.block(0), op.block(1)
    *_, terminator = body.operations
    # JAX threads everything that a loop reads through it. What never changes stays outside.
    pairs = zip(body.arguments, terminator.operands, strict=True)
    carried = [i for i, (argument, result) in enumerate(pairs) if argument != result]

    def with_carried(tensors: list[Tensor]) -> list[Tensor]:
        replaced = dict(zip(carried, tensors, strict=True))
        return [replaced.get(i, operand) for i, operand in enumerate(op.operands)]

    def region(block: ir.Block, wanted: list[int]) -> Region:
        arguments = op.walk.fresh_arguments([block.arguments[i] for i in carried])

        def build() -> list[Node]:
            results = op.walk.block(block, with_carried(arguments))
            return flatten(results[i] for i in wanted)

        return op.graph.region(flatten(arguments), build, elementwise=False)

    if not carried:
        return op.operands
    initial = flatten(op.operands[i] for i in carried)
    regions: dict[str, object] = {
        "condition": region(condition, [0]),
        "step": region(body, carried),
    }
    final = op.graph.emit("while", initial, [(x.type, x.shape) for x in initial], regions)
    return with_carried(unflatten(final, (op.operands[i].element for i in carried)))


def _switch(op: Operation, index: Node) -> list[Tensor]:
    def branch(block: ir.Block) -> Region:
        return op.graph.region([], lambda: flatten(op.walk.block(block, [])), elementwise=False)

    return op.emit(
        "case", [index], branches=[branch(region.blocks[0]) for region in op.mlir.regions]
    )


RULES: dict[str, Rule] = {
    "stablehlo.while": _while,
    "stablehlo.case": lambda op: _switch(op, op.operands[0].node),
    "stablehlo.if": lambda op: _switch(op, (~op.operands[0].node).to("i32")),
}
