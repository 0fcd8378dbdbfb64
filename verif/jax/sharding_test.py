"""Programs over a pod: `shard_map` and automatic sharding, against one CPU device."""

import jax
import minitpu
import models
import numpy as np
import pytest
from jax import lax
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

pytestmark = pytest.mark.machine(config="base", topology="3x2")
each_mesh = pytest.mark.parametrize(
    "chips", [[[0, 1, 2], [3, 4, 5]], [[5, 0], [2, 4], [1, 3]], [[4, 2], [0, 5]], [[3, 1]]], ids=str
)


def mesh_of(chips):
    return Mesh(np.array(jax.devices())[np.array(chips)], ("a", "b"))


def on_cpu(function, *inputs):
    return jax.jit(function)(*jax.device_put(inputs, jax.devices("cpu")[0]))


def collectives(x):
    ring = [(i, (i + 1) % lax.axis_size("b")) for i in range(lax.axis_size("b"))]
    return (
        x + 10 * lax.axis_index("a") + lax.axis_index("b"),
        lax.psum(x, "a"),
        lax.psum(x, ("a", "b")),
        lax.pmax(x, "b"),
        lax.pmin(x, "a"),
        lax.all_gather(x, "b", axis=1, tiled=True),
        lax.psum_scatter(x, "a", tiled=True),
        lax.all_to_all(x, "b", 0, 1, tiled=True),
        lax.ppermute(x, "b", ring),
    )


@each_mesh
def test_shard_map_runs_each_collective_on_any_chips_in_any_order(chips, random):
    x = random.integers(-99, 99, (*np.shape(chips), 6, 5)).astype(np.float32)
    sharded = jax.shard_map(
        lambda x: [result[None, None] for result in collectives(x[0, 0])],
        mesh=mesh_of(chips),
        in_specs=P("a", "b"),
        out_specs=P("a", "b"),
        check_vma=False,
    )
    expected = on_cpu(jax.vmap(jax.vmap(collectives, axis_name="b"), axis_name="a"), x)
    for got, want in zip(jax.jit(sharded)(x), expected, strict=True):
        assert {device.id for device in got.devices()} == set(np.ravel(chips))
        np.testing.assert_array_equal(got, want)


@each_mesh
def test_a_sharded_product_gives_the_sharding_that_xla_chose(chips, random):
    mesh = mesh_of(chips)
    x, w = random.integers(-9, 9, (2, 12, 12)).astype(np.float32)
    placed = jax.device_put((x, w), (NamedSharding(mesh, P("a", "b")), NamedSharding(mesh, P("b"))))
    product, total = jax.jit(lambda x, w: (x @ w, x.sum()))(*placed)
    assert product.sharding.shard_shape(product.shape) == (12 // len(chips), 12)
    assert total.sharding.is_fully_replicated
    np.testing.assert_array_equal(product, x @ w)
    assert total == x.sum()
    np.testing.assert_array_equal(jax.device_put(product, NamedSharding(mesh, P("b", "a"))), x @ w)


def test_pmap_averages_over_the_pod():
    mean = jax.pmap(lambda x: lax.pmean(x, "chips"), "chips")(np.arange(6.0))
    np.testing.assert_allclose(mean, [2.5] * 6, rtol=1e-6)


@pytest.mark.machine(backend="rtl", topology="2x2")
def test_a_training_step_shards_its_batch_and_its_weights(random):
    step, (params, x, labels) = models.mlp_step_with_adam(random)
    mesh = mesh_of([[0, 1], [2, 3]])
    columns = [(NamedSharding(mesh, P(None, "b")), NamedSharding(mesh, P("b")))] * len(params)
    batch = NamedSharding(mesh, P("a"))
    placed = jax.device_put((params, x, labels), (columns, batch, batch))
    with jax.default_matmul_precision("highest"):
        results = jax.jit(step, donate_argnums=0)(*placed)
        expected = on_cpu(step, params, x, labels)
    assert minitpu.last_run()["counters"]["ici_words"] > 0
    assert placed[0][0][0].is_deleted()
    for got, want in zip(*map(jax.tree.leaves, (results, expected)), strict=True):
        np.testing.assert_allclose(got, want, atol=1e-4 * np.abs(np.asarray(want)).max())
