"""Factorizations and solvers, against the CPU's LAPACK."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
from against_cpu import check
from jax import lax


def matrices(random, *shape):
    return (random.normal(size=shape) + 4 * np.eye(*shape[-2:])).astype(np.float32)


def test_cholesky_gives_nan_unless_positive_definite(random):
    a = matrices(random, 2, 5, 5)
    check(jnp.linalg.cholesky, a @ a.mT * np.float32([1, -1])[:, None, None], of_largest=1e-5)


def test_triangular_solves_of_every_kind(random):
    def function(a, b):
        names = ("left_side", "lower", "transpose_a", "unit_diagonal")
        kinds = [
            dict(zip(names, flags, strict=True))
            for flags in itertools.product(*[[False, True]] * 4)
        ]
        return [lax.linalg.triangular_solve(a, b if k["left_side"] else b.mT, **k) for k in kinds]

    check(function, matrices(random, 2, 4, 4), matrices(random, 2, 4, 3), of_largest=1e-5)


def test_qr_inverses_and_the_orthogonal_initializer(random):
    def function(a):
        with jax.default_matmul_precision("highest"):
            return (
                [jnp.linalg.qr(x, mode) for x, mode in [(a, "complete"), (a[0].T, "reduced")]],
                jnp.linalg.inv(a[0, :4]),
                jax.nn.initializers.orthogonal()(jax.random.key(0), (6, 9)),
            )

    a = matrices(random, 2, 6, 4)
    a[1, :, 0] = 0
    check(function, a, of_largest=1e-5)
