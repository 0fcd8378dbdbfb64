"""Random dimension numbers for gathers, scatters, products and windows, against the CPU.

The numbers are small and whole, so every result must be equal.
"""

from functools import partial

import numpy as np
import pytest
from against_cpu import (
    ROUNDS,
    TYPES,
    any_shape,
    check_cases,
    pick,
    small_values,
    some_axes,
    width_of,
)
from jax import lax

CASES_IN_A_PROGRAM = 12


def sizes(random, count, lowest, highest):
    return tuple(int(size) for size in random.integers(lowest, highest + 1, count))


def indexing_form(random):
    """Shapes and dimension numbers that suit both a gather and a scatter."""
    operand = sizes(random, random.integers(1, 5), 1, 6)
    roles = random.choice(["window", "collapsed", "batching"], len(operand), p=[0.5, 0.35, 0.15])
    collapsed, batching = (
        tuple(map(int, np.flatnonzero(roles == r))) for r in ("collapsed", "batching")
    )
    slices = tuple(
        int(random.integers(1, size + 1)) if role == "window" else 1
        for size, role in zip(operand, roles, strict=True)
    )
    indexed = tuple(
        a
        for a in some_axes(random, len(operand), len(operand))
        if a not in batching and random.random() < 0.7
    )
    batch = list(any_shape(random, len(batching) + random.integers(3), 4))
    index_batching = some_axes(random, len(batch), len(batching))
    for ours, theirs in zip(index_batching, batching, strict=True):
        batch[ours] = operand[theirs]
    window_sizes = [size for size, role in zip(slices, roles, strict=True) if role == "window"]
    window = tuple(sorted(some_axes(random, len(batch) + len(window_sizes), len(window_sizes))))
    result = list(batch)
    for axis, size in zip(window, window_sizes, strict=True):
        result.insert(axis, size)

    index_type = pick(random, ["int32", "int32", "uint32", "int8", "uint8", "int16", "int64"])
    limits = np.array([operand[axis] - slices[axis] for axis in indexed], int)
    indices = random.integers(0, limits + 1, (*batch, len(indexed))).astype(index_type)
    strays = random.choice(np.array([-1, 6, 100, *[np.iinfo(index_type).max] * 2]), indices.shape)
    indices = np.where(random.random(indices.shape) < 0.1, strays.astype(index_type), indices)
    return operand, indices, (window, collapsed, indexed, batching, index_batching), slices, result


def gather(random):
    operand, indices, numbers, slices, _ = indexing_form(random)
    function = partial(
        lax.gather,
        dimension_numbers=lax.GatherDimensionNumbers(*numbers),
        slice_sizes=slices,
        mode=pick(random, ["clip", "fill"]),
    )
    return function, (small_values(random, pick(random, TYPES), operand, 100), indices)


def scatter(random):
    operand, indices, numbers, _, updates = indexing_form(random)
    if indices.shape[-1] == 0:
        return scatter(random)  # The CPU spreads such updates out, against the specification.
    kind = pick(
        random, [lax.scatter, lax.scatter_add, lax.scatter_mul, lax.scatter_min, lax.scatter_max]
    )
    dtype = pick(random, TYPES if kind is lax.scatter else TYPES[:-1])
    function = partial(
        kind,
        dimension_numbers=lax.ScatterDimensionNumbers(*numbers),
        mode=pick(random, ["clip", "drop"]),
    )
    data = [small_values(random, dtype, shape, 2) for shape in (operand, updates)]
    return function, (data[0], indices, data[1])


def product_types(random):
    """The operands', the result's and the precision."""
    pairs = [("float32",) * 2] * 3 + [("bfloat16", "float32"), ("int8", "int32"), ("int32",) * 2]
    pairs += [("uint8",) * 2, ("int16",) * 2, ("float16", "float32"), ("uint32",) * 2]
    operands, result = pick(random, pairs)
    precision = pick(random, ["default", "default", "high", "highest"])
    return operands, {"preferred_element_type": result, "precision": precision}


def dot_general(random):
    batch, contracting = (any_shape(random, random.integers(3), n) for n in (3, 9))
    dtype, options = product_types(random)
    operands, batch_axes, contracting_axes = [], [], []
    for _ in "ab":
        shape = (*batch, *contracting, *any_shape(random, random.integers(3), 7))
        places = some_axes(random, len(shape), len(shape))
        operands.append(small_values(random, dtype, [shape[i] for i in np.argsort(places)]))
        batch_axes.append(places[: len(batch)])
        contracting_axes.append(places[len(batch) : len(batch) + len(contracting)])
    numbers = tuple(contracting_axes), tuple(batch_axes)
    return partial(lax.dot_general, dimension_numbers=numbers, **options), operands


def sliding(random, rank, lowest_padding):
    """Strides, padding and the two dilations."""
    strides, base, window = (sizes(random, rank, 1, pick(random, [1, 3])) for _ in range(3))
    return strides, [sizes(random, 2, lowest_padding, 3) for _ in range(rank)], base, window


def convolution(random):
    rank = pick(random, [0, 1, 1, 2, 2, 2, 3])
    feature_groups, batch_groups = pick(random, [(1, 1), (1, 1), (2, 1), (5, 1), (1, 2), (1, 3)])
    images, inputs, outputs = sizes(random, 3, 1, pick(random, [2, 5]))
    shapes = [
        (images * batch_groups, inputs * feature_groups, *sizes(random, rank, 3, 14 - 3 * rank)),
        (outputs * feature_groups * batch_groups, inputs, *sizes(random, rank, 1, 3)),
    ]
    layouts = [some_axes(random, rank + 2, rank + 2) for _ in range(3)]
    dtype, options = product_types(random)
    strides, padding, base, window = sliding(random, rank, -1)
    function = partial(
        lax.conv_general_dilated,
        window_strides=strides,
        padding=padding,
        lhs_dilation=base,
        rhs_dilation=window,
        dimension_numbers=lax.ConvDimensionNumbers(*layouts),
        feature_group_count=feature_groups,
        batch_group_count=batch_groups,
        **options,
    )
    laid_out = (
        [shape[i] for i in np.argsort(layout)]
        for shape, layout in zip(shapes, layouts, strict=False)
    )
    return function, [small_values(random, dtype, shape) for shape in laid_out]


def reduce_window(random):
    rank = int(random.integers(1, 4))
    dtype = pick(random, TYPES[:-1])
    x = small_values(random, dtype, sizes(random, rank, 1, 7), 2)
    combine, start = pick(random, [(lax.add, 0), (lax.max, x.min()), (lax.min, x.max())])
    strides, padding, base, window = sliding(random, rank, 0)
    function = partial(
        lax.reduce_window,
        init_value=np.array(start, x.dtype),
        computation=combine,
        window_dimensions=sizes(random, rank, 1, 3),
        window_strides=strides,
        padding=padding,
        base_dilation=base,
        window_dilation=window,
    )
    return function, (x,)


@pytest.mark.parametrize("round", range(3 * ROUNDS))
@pytest.mark.parametrize("make", [gather, scatter, dot_general, convolution, reduce_window])
def test_any_dimension_numbers(random, make, round):
    random = random.spawn(round + 1)[-1]
    cases = {}
    for _ in range(CASES_IN_A_PROGRAM):
        function, arguments = make(random)
        types = [f"{x.dtype}{list(x.shape)}" for x in arguments]
        cases[f"{function.func.__name__} {types} {function.keywords}"] = function, arguments
    with width_of("int64"):
        check_cases(cases, signed_zeros=False)
