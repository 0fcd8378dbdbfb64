"""Turns a StableHLO module into a graph for the compiler.

docs/jax-operations.md lists the operations and types. sw/jax/graph_reader.h reads the result.
"""

from collections.abc import Mapping, Sequence

from jaxlib.mlir import ir

from . import calls, collectives, control, elementwise, indexing, philox, products, reductions
from .conversions import from_buffer, to_buffer
from .graph import Graph, UnsupportedError
from .syntax import source_line, tensor_type
from .walk import Walk

__all__ = ["UnsupportedError", "import_module"]

_RULES = {
    name: rule
    for module in (calls, collectives, control, elementwise, indexing, philox, products, reductions)
    for name, rule in module.RULES.items()
}


def import_module(
    module: ir.Module, *, aliases: Mapping[int, int] | None = None, chips: Sequence[int] = (0,)
) -> bytes:
    """The graph of the module's `main`, whose partition p runs on the pod's chip `chips[p]`.

    Argument i becomes the parameter `arg{i}` and result j the output `result{j}`. Their bytes are
    JAX's, whatever type the graph gives them. `aliases` maps a result to a donated argument.
    """
    graph = Graph()
    try:
        with module.context, ir.Location.unknown():
            walk = Walk(graph, module, _RULES, chips)
            main = walk.function("main")
            arguments = []
            for i, argument in enumerate(main.arguments):
                lines = filter(None, (source_line(use.owner.location) for use in argument.uses))
                graph.origin = " at ".join([f"argument {i}", *list(lines)[:1]])
                arguments.append(from_buffer(graph, f"arg{i}", *tensor_type(argument.type)))
            for j, result in enumerate(walk.block(main, arguments)):
                graph.origin = f"result {j}"
                graph.output(f"result{j}", to_buffer(result), (aliases or {}).get(j))
    except UnsupportedError as error:
        raise UnsupportedError(f"minitpu does not support {error} ({graph.origin})") from None
    return graph.to_bytes()
