"""Arrays in device memory: transfers, donation, running out, and threads."""

import gc
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.errors import JaxRuntimeError

MIB = 1 << 20
TYPES = ["float32", "bfloat16", "int32", "uint32", "int8", "uint8", "bool"]


def bytes_in_use():
    gc.collect()
    return jax.devices()[0].memory_stats()["bytes_in_use"]


@pytest.mark.parametrize("dtype", [*TYPES, "float16", "int16", "complex64", "float8_e5m2"])
def test_an_array_of_any_type_comes_back_as_it_went(dtype, random):
    for shape in [(), (0,), (3, 0, 2), (1,), (5, 7), (2, 1, 3, 1, 2)]:
        host = np.asarray(random.integers(0, 3, shape)).astype(jnp.dtype(dtype))
        array = jax.device_put(host)
        assert array.device.platform == "minitpu"
        np.testing.assert_array_equal(np.asarray(array), host, strict=True)


@pytest.mark.parametrize("dtype", TYPES)
def test_a_program_takes_and_gives_each_type_and_empty_arrays(dtype, random):
    x, y = random.integers(0, 100, (2, 3, 5)).astype(jnp.dtype(dtype))
    empty = x[:0]
    results = jax.jit(lambda x, y, e: (jnp.maximum(x, y), jnp.maximum(e, e), x))(x, y, empty)
    for result, expected in zip(results, (np.maximum(x, y), empty, x), strict=True):
        np.testing.assert_array_equal(np.asarray(result), expected, strict=True)


def test_a_host_array_need_not_be_contiguous():
    whole = np.arange(120, dtype=np.int32).reshape(4, 5, 6)
    spread = np.broadcast_to(whole[0, :, :1], (3, 5, 4))
    for view in [whole.T, whole[::2, 1:, ::3], whole[::-1, :, ::-2], whole[:, 1], spread]:
        np.testing.assert_array_equal(jax.device_put(view) + 1, view + 1)


def test_an_array_does_not_follow_its_host_array():
    host = np.ones(8, np.float32)
    array = jax.device_put(host)
    host[:] = 2
    np.testing.assert_array_equal(array, 1)


@pytest.mark.machine(config="base", topology="2x2", backend="model")
def test_arrays_move_between_chips_and_the_cpu():
    chips, (cpu, *_) = jax.devices(), jax.devices("cpu")
    assert [chip.coords for chip in chips] == [[0, 0], [1, 0], [0, 1], [1, 1]]
    x = jnp.arange(6.0)
    for device in [chips[3], cpu, chips[1], chips[1], chips[0]]:
        x = jax.device_put(x, device) + 1
        assert x.device == device
    np.testing.assert_array_equal(x, np.arange(6.0) + 5)


def test_memory_is_freed_with_its_array():
    before = bytes_in_use()
    first, second = jax.device_put([np.zeros(MIB, np.uint8)] * 2)
    assert bytes_in_use() == before + 2 * MIB
    first.delete()
    del second
    assert bytes_in_use() == before
    assert jax.devices()[0].memory_stats()["peak_bytes_in_use"] >= before + 2 * MIB
    with pytest.raises(RuntimeError, match="deleted"):
        first + 1


def test_a_result_takes_the_memory_of_a_donated_array():
    step = jax.jit(lambda x, y: x.T + y, donate_argnums=0)
    host = np.arange(96 * 96, dtype=np.float32).reshape(96, 96)
    x, y = jax.device_put([host, host])
    address = x.unsafe_buffer_pointer()
    result = jax.jit(lambda x, y: x + y, donate_argnums=0)(x, y)
    assert x.is_deleted()
    assert result.unsafe_buffer_pointer() == address
    np.testing.assert_array_equal(step(result, y), 2 * host.T + host)
    np.testing.assert_array_equal(step(y, y), host.T + host)


def test_donated_arrays_may_swap():
    swap = jax.jit(lambda x, y: (y * 2, x + 1), donate_argnums=(0, 1))
    x, y = swap(jnp.full(5000, 3), jnp.full(5000, 5))
    np.testing.assert_array_equal([x, y], [[10] * 5000, [4] * 5000])


@pytest.mark.machine(config="tiny", backend="model")
def test_running_out_of_memory_names_the_sizes_and_loses_nothing():
    with pytest.raises(JaxRuntimeError, match=r"f32\[3145728\].*12,582,912.*8,388,608"):
        jax.device_put(np.zeros(3 * MIB, np.float32))
    with pytest.raises(JaxRuntimeError, match="RESOURCE_EXHAUSTED"):
        jax.device_put(np.broadcast_to(np.uint8(0), (MIB, MIB)))
    with pytest.raises(JaxRuntimeError, match=r"cannot compile.*8 MiB"):
        jnp.ones((4096, 4096))

    big, donated = jax.device_put([np.zeros(6 * MIB, np.uint8), np.float32(7)])
    grow = jax.jit(lambda x: (x + 1, jnp.full(3 * MIB // 4, x)), donate_argnums=0)
    with pytest.raises(JaxRuntimeError, match=r"3,145,728 bytes for results.*arrays hold 6,29"):
        grow(donated)
    big.delete()
    assert grow(donated)[0] == 8


def test_threads_compile_and_run_side_by_side():
    def work(n):
        x = np.arange(n + 1, dtype=np.int32)
        step = jax.jit(lambda x: x * 2 + n, donate_argnums=0)
        array = jax.device_put(x)
        for _ in range(10):
            x, array = x * 2 + n, step(array)
        np.testing.assert_array_equal(array, x)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(18)))
