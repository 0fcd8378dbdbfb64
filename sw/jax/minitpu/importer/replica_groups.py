"""Which partitions take part in a collective together. There is always one replica."""

from typing import Any

import numpy as np
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import sdy, stablehlo

from .walk import Operation


def crosses_partitions(op: Operation) -> bool:
    """Or else it works across replicas, which leaves each partition to itself."""
    return op.has("channel_handle") and stablehlo.ChannelHandle(op["channel_handle"]).handle > 0


def _mesh(op: Operation, attribute: ir.Attribute) -> tuple[dict[str, int], list[int]]:
    """The size of each axis, and the partitions in row-major order, unless they just count."""
    dialect: Any = stablehlo
    if isinstance(attribute, ir.FlatSymbolRefAttr):
        attribute, dialect = op.walk.symbols[attribute.value].attributes["mesh"], sdy
    mesh = dialect.MeshAttr(attribute)
    sizes = {axis.name: axis.size for axis in map(dialect.MeshAxisAttr, mesh.axes)}
    return sizes, [] if mesh.device_ids is None else list(mesh.device_ids)


def _along_mesh_axes(op: Operation) -> list[list[int]]:
    attribute = stablehlo.ReplicaGroupMeshAxesAttr(op["replica_groups"])
    sizes, partitions = _mesh(op, attribute.mesh.maybe_downcast())
    places = np.arange(np.prod(list(sizes.values()), dtype=int))
    coordinates = dict(zip(sizes, np.unravel_index(places, list(sizes.values())), strict=True))
    ranks, members = np.zeros_like(places), 1
    for axis in map(stablehlo.AxisRefAttr, ir.ArrayAttr(attribute.axes)):
        # A sub-axis is one digit of the axis's coordinate.
        size, step = sizes[axis.name], 1
        if axis.sub_axis_info is not None:
            part = stablehlo.SubAxisInfoAttr(axis.sub_axis_info)
            size, step = part.size, size // (part.pre_size * part.size)
        digit = coordinates[axis.name] // step % size
        coordinates[axis.name] = coordinates[axis.name] - digit * step
        ranks, members = ranks * size + digit, members * size
    order = np.lexsort([ranks, *reversed(coordinates.values())])
    groups: list[list[int]] = np.array(partitions or places)[order].reshape(-1, members).tolist()
    return groups


def chip_groups(op: Operation) -> list[list[int]]:
    """Each group's chips, by rank."""
    chips = list(op.walk.chips)
    if len(chips) == 1 or not crosses_partitions(op):
        return [[chip] for chip in chips]
    if not (op.flag("use_global_device_ids") or op.mlir.name == "stablehlo.all_to_all"):
        return [chips]
    is_listed = isinstance(op["replica_groups"], ir.DenseElementsAttr)
    groups = op.table("replica_groups") if is_listed else _along_mesh_axes(op)
    return [[chips[partition] for partition in group] for group in groups if group] or [chips]
