"""JAX's everyday features: eager operations, its transformations and its random numbers."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest


def on_both(function):
    results = []
    for platform in ["minitpu", "cpu"]:
        with jax.default_device(jax.devices(platform)[0]):
            results.append(jax.tree.leaves(function()))
        assert all(result.device.platform == platform for result in results[-1])
    return zip(*results, strict=True)


def test_eager_operations_under_grad_vmap_and_scan():
    def program():
        x = jnp.linspace(-1, 1, 24).reshape(4, 6)
        slopes = jax.vmap(jax.grad(lambda row: jnp.tanh(row[1:] * row[0]).sum()))(x)
        return jax.lax.scan(lambda total, row: (total / 2 + row, total.max()), x[0], slopes)

    for got, want in on_both(program):
        np.testing.assert_allclose(got, want, atol=1e-5)


@pytest.mark.machine(backend="rtl")
def test_random_numbers_have_the_bits_of_the_cpu():
    @jax.jit
    def draw(key):
        keys = jax.random.split(jax.random.fold_in(key, 3), 5)
        return (
            jax.random.bits(keys[0], (7, 5)),
            jax.random.bits(keys[1], (9,), jnp.uint8),
            jax.random.uniform(keys[2], (33,)),
            jax.random.randint(keys[3], (4, 5), -7, 1000),
            jax.random.bernoulli(keys[4], 0.3, (50,)),
        )

    for got, want in on_both(lambda: draw(jax.random.key(2026))):
        np.testing.assert_array_equal(np.asarray(got), np.asarray(want), strict=True)
