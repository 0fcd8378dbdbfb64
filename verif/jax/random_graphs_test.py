"""Seeded random programs, against the CPU. Their numbers stay small and whole, hence exact."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from against_cpu import ROUNDS, any_shape, check, pick, small_values, some_axes
from jax import lax

TYPES = ["float32", "float32", "bfloat16", "int32", "int8", "uint32", "uint8", "int16", "float16"]
MOST_ELEMENTS = 4000
LONGEST_SCAN = 30
STEPS = 14


def tamed(x):
    """Back to whole numbers from -7 to 7, which sums and products of every type keep exact."""
    return lax.rem(x.astype("int32"), 8).astype(x.dtype)


def like(random, pool, x):
    """Another value of the program, made to fit."""
    other = pick(random, pool).astype("int32").astype(x.dtype)
    return jnp.resize(tamed(other), x.shape) if other.size else x


def arithmetic(random, pool, x):
    y = like(random, pool, x)
    combine = pick(random, [jnp.add, jnp.subtract, jnp.multiply, jnp.maximum, jnp.minimum])
    if x.ndim and x.size and random.random() < 0.5:
        y = lax.slice_in_dim(y, 0, 1, axis=int(random.integers(x.ndim)))
    return tamed(jnp.where(x > 1, combine(x, y), y) if random.random() < 0.3 else combine(x, y))


def convert(random, pool, x):
    return tamed(x.astype("int32").astype(pick(random, TYPES)))


def view(random, pool, x):
    x = jnp.flip(x.transpose(some_axes(random, x.ndim, x.ndim)), some_axes(random, x.ndim))
    x = x[
        tuple(
            slice(random.integers(2), None, random.integers(1, 3)) if n > 2 else slice(None)
            for n in x.shape
        )
    ]
    return x.reshape(random.permutation(x.shape).astype(int)) if random.random() < 0.5 else x


def broadcast(random, pool, x):
    axis = int(random.integers(x.ndim + 1))
    x = jnp.repeat(jnp.expand_dims(x, axis), random.integers(1, 20), axis)
    return tamed(x + lax.broadcasted_iota(x.dtype, x.shape, axis))


def pad(random, pool, x):
    edges = [
        (int(random.integers(-(n > 0), 3)), *map(int, random.integers(3, size=2))) for n in x.shape
    ]
    return lax.pad(x, jnp.ones((), x.dtype), edges)


def reduce(random, pool, x):
    axes = some_axes(random, x.ndim)
    if not x.size or random.random() < 0.5:
        return tamed(x.sum(axes, "float32")).astype("int32")
    return pick(random, [jnp.max, jnp.min])(x, axes, keepdims=bool(random.integers(2)))


def along_an_axis(random, pool, x):
    if not (x.size and x.ndim):
        return x
    axis, y = int(random.integers(x.ndim)), like(random, pool, x)
    index = y.astype("int32")
    start, size = index.ravel()[0], int(random.integers(1, x.shape[axis] + 1))
    choices = [
        lambda: jnp.concatenate([x, y, x], axis),
        lambda: jnp.argmax(x, axis),
        lambda: jnp.cumsum(x, axis, "int32"),
        lambda: lax.cummax(x, axis, reverse=True),
        lambda: jnp.argsort(x, axis),
        lambda: jnp.take_along_axis(x, index, axis, mode="clip"),
        lambda: jnp.take(x, index.ravel()[:5], axis, mode="wrap"),
        lambda: x.at[index.reshape(len(x), -1)[:, 0]].max(y),
        lambda: lax.dynamic_slice_in_dim(x, start, size, axis),
        lambda: lax.dynamic_update_slice_in_dim(
            x, lax.slice_in_dim(y, 0, size, axis=axis), start, axis
        ),
    ]
    return tamed(pick(random, choices)())


def product(random, pool, x):
    if not x.ndim:
        return x
    x = x.astype(pick(random, ["float32", "bfloat16", "int8"]))
    weights = like(random, pool, jnp.ones((x.shape[-1], random.integers(1, 24)), x.dtype))
    return tamed(
        jnp.matmul(x, weights, preferred_element_type="int32" if x.dtype == "int8" else "float32")
    )


def gradient(random, pool, x):
    step, seed = pick(random, [view, pad]), random.integers(2**32)
    y, backward = jax.vjp(lambda x: step(np.random.default_rng(seed), pool, x), x.astype("float32"))
    return backward(like(random, pool, y))[0]


def control(random, pool, x):
    count = like(random, pool, jnp.zeros((), "int32"))
    inner = control if random.random() < 0.2 else arithmetic

    def step(x):
        return inner(random, [*pool, x], x)

    if x.ndim and len(x) <= LONGEST_SCAN and random.random() < 0.4:
        start = jnp.zeros(x.shape[1:], x.dtype)
        return lax.scan(lambda carry, row: (step(tamed(carry + row)), carry), start, x)[1]
    if random.random() < 0.5:
        return lax.switch(count, [step, lambda x: x, lambda x: step(step(x))], x)
    return lax.fori_loop(0, count, lambda _, pair: (pair[1], step(pair[0])), (x, step(x)))[0]


KINDS = [convert, view, broadcast, pad, reduce, product, gradient, control]
KINDS += [arithmetic, along_an_axis] * 3


@pytest.mark.parametrize("round", range(6 * ROUNDS))
@pytest.mark.parametrize("config", ["tiny", "base"])
def test_random_programs(random, machine, config, round):
    machine(config=config)
    seed = [int(random.integers(2**32)), round, config == "base"]

    def program(*pool):
        choices, pool = np.random.default_rng(seed), list(pool)
        for _ in range(STEPS):
            x = pick(choices, KINDS)(choices, pool, pick(choices, pool[-4:]))
            pool.append(x.ravel()[:MOST_ELEMENTS] if x.size > MOST_ELEMENTS or x.ndim > 5 else x)
        return pool[-4:], pool[3::3]

    inputs = np.random.default_rng([*seed, 1])
    shapes = [any_shape(inputs, inputs.integers(4), 12) for _ in range(3)]
    check(
        program, *(small_values(inputs, pick(inputs, TYPES), s) for s in shapes), signed_zeros=False
    )
