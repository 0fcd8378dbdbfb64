"""JAX on a simulated board, through its serial port."""

import jax
import jax.numpy as jnp
import minitpu
import numpy as np
import pytest
from against_cpu import run_on

from verif.board.conftest import boards  # noqa: F401


@pytest.mark.machine(backend="model", config="tiny")
def test_a_board_gives_the_bits_of_the_model(machine, boards, random):  # noqa: F811
    def descend(w, x):
        return w - 0.1 * jax.grad(lambda w: jnp.tanh(x @ w).sum())(w)

    w, x = random.standard_normal((2, 6, 6), np.float32)
    expected = run_on("minitpu", lambda w, x: descend(descend(w, x), x), w, x)

    machine(backend="serial", config="", port=boards(BOARD="colorlight-i9").ports[0])
    step = jax.jit(descend, donate_argnums=0)
    np.testing.assert_array_equal(step(step(w, x), x), expected)
    assert jax.devices()[0].device_kind == "minitpu tiny"
    assert minitpu.last_run()["cycles"] > 0
