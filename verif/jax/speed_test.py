"""Cycle counts of JAX programs on the RTL of `base`."""

import json
import subprocess
from pathlib import Path

import jax
import jax.numpy as jnp
import minitpu
import numpy as np
import pytest

pytestmark = pytest.mark.machine(backend="rtl", config="base")
MINITPU = Path(__file__).resolve().parents[2] / "build/bin/minitpu"


def test_dot_is_as_fast_as_the_command_line(random, tmp_path):
    a, b = random.standard_normal((2, 192, 192)).astype(jnp.bfloat16)
    product = jnp.dot(a, b, preferred_element_type=jnp.float32)
    cycles = minitpu.last_run()["cycles"]

    np.save(tmp_path / "a.npy", a.astype(np.float32))
    np.save(tmp_path / "b.npy", b.astype(np.float32))
    command = [MINITPU, "matmul", "a.npy", "b.npy", "-o", "c.npy", "--json"]
    report = json.loads(subprocess.check_output(command, cwd=tmp_path))
    print(f"{cycles} cycles, and {report['cycles']} on the command line")
    np.testing.assert_array_equal(product, np.load(tmp_path / "c.npy"))
    # The tensors lie in other banks of memory.
    assert cycles <= 1.01 * report["cycles"]


def test_a_dense_layer_with_gelu_keeps_the_mxu_90_percent_busy(random):
    x, w, b = (random.standard_normal(shape, np.float32) for shape in [(256, 512), (512, 512), 512])
    layer = jax.jit(lambda x, w, b: jax.nn.gelu(x @ w + b))
    result = layer(x, w / 16, b)
    report = minitpu.last_run()
    print(f"{report['cycles']} cycles, {report['mxu_utilization']:.1%}")
    expected = layer(*jax.device_put((x, w / 16, b), jax.devices("cpu")[0]))
    np.testing.assert_allclose(result, expected, atol=0.03)
    assert report["mxu_utilization"] >= 0.9
