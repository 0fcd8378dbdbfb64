"""Primitives that JAX leaves to each platform, written in JAX itself.

The factorizations are plain loops over columns. They multiply on the vector unit, in full f32.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax._src.lax import linalg
from jax.interpreters import mlir


def _cholesky(a: Array) -> Array:
    index = jnp.arange(len(a))

    def step(j: Array, a: Array) -> Array:
        column = jnp.where(index >= j, a[:, j] / jnp.sqrt(a[j, j]), 0)
        return jnp.where(index == j, column[:, None], a - jnp.outer(column, column))

    factor: Array = lax.fori_loop(0, len(a), step, a)
    return jnp.where(jnp.isnan(factor).any(), jnp.nan, factor)


def _triangular_solve(
    a: Array,
    b: Array,
    *,
    left_side: bool,
    lower: bool,
    transpose_a: bool,
    conjugate_a: bool,
    unit_diagonal: bool,
) -> Array:
    if transpose_a == left_side:
        a, lower = a.T, not lower
    row = jnp.arange(len(a))[:, None]

    def step(done: Array, b: Array) -> Array:
        j = done if lower else len(a) - 1 - done
        solved = b[j] if unit_diagonal else b[j] / a[j, j]
        is_open = row > j if lower else row < j
        return jnp.where(is_open, b - jnp.outer(a[:, j], solved), jnp.where(row == j, solved, b))

    x: Array = lax.fori_loop(0, len(a), step, b if left_side else b.T)
    return x if left_side else x.T


def _reflected(x: Array, column: Array, j: Array, tau: Array) -> Array:
    """Applies Householder's reflector j, whose vector `column` holds below the diagonal."""
    row = jnp.arange(len(x))
    vector = jnp.where(row > j, column, row == j)[:, None]
    return x - tau * vector * (vector * x).sum(0)


def _householder_qr(a: Array) -> tuple[Array, Array]:
    """As LAPACK's geqrf."""
    row, place = map(jnp.arange, a.shape)

    def step(a: Array, j: Array) -> tuple[Array, Array]:
        column, pivot = a[:, j], a[j, j]
        rest = jnp.where(row > j, column * column, 0).sum()
        diagonal = jnp.where(rest == 0, pivot, -jnp.copysign(jnp.sqrt(pivot * pivot + rest), pivot))
        tau = jnp.where(rest == 0, 0, (diagonal - pivot) / diagonal)
        column = jnp.where((row > j) & (rest != 0), column / (pivot - diagonal), column)
        a = jnp.where(place > j, _reflected(a, column, j, tau), a)
        return jnp.where(place == j, jnp.where(row == j, diagonal, column)[:, None], a), tau

    return lax.scan(step, a, jnp.arange(min(a.shape)))


def _householder_product(a: Array, taus: Array) -> Array:
    def step(q: Array, reflector: tuple[Array, Array]) -> tuple[Array, None]:
        j, tau = reflector
        return _reflected(q, a[:, j], j, tau), None

    identity = jnp.eye(len(a), a.shape[1], dtype=a.dtype)
    return lax.scan(step, identity, (jnp.arange(len(taus)), taus), reverse=True)[0]


def _batched(function: Callable[..., Any]) -> Callable[..., Any]:
    def over_leading_axes(*operands: Array, **options: bool) -> Any:
        mapped: Callable[..., Any] = partial(function, **options)
        for _ in operands[0].shape[:-2]:
            mapped = jax.vmap(mapped)
        return mapped(*operands)

    return over_leading_axes


def register(platform: str) -> None:
    functions = {
        linalg.cholesky_p: _batched(_cholesky),
        linalg.triangular_solve_p: _batched(_triangular_solve),
        linalg.geqrf_p: _batched(_householder_qr),
        linalg.householder_product_p: _batched(_householder_product),
    }
    if hasattr(lax, "fmuladd_p"):
        # It may round twice, as on a TPU. Left alone it becomes `fma`, which is slow here.
        functions[lax.fmuladd_p] = lambda a, b, c: a * b + c
    for primitive, function in functions.items():
        rule = mlir.lower_fun(function, multiple_results=primitive.multiple_results)
        mlir.register_lowering(primitive, rule, platform)
