"""Whole models on the RTL, against JAX on the CPU."""

from functools import partial

import jax
import models
import numpy as np
import pytest
from jax.extend.backend import get_compile_options
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

pytestmark = pytest.mark.machine(backend="rtl")
each_model = pytest.mark.parametrize(
    "model",
    [
        models.mlp_step_with_adam,
        models.cnn_and_gradient,
        models.gpt_decode_loop,
        models.llama_block_and_gradient,
    ],
)


def on(platform, function, inputs):
    results = jax.tree.leaves(jax.jit(function)(*jax.device_put(inputs, jax.devices(platform)[0])))
    assert all(result.device.platform == platform for result in results)
    return results


def on_cpu_with_bf16_operands(function, inputs):
    """What the MXU should give: each operand of a product is rounded, and nothing else is."""
    cpu = jax.devices("cpu")[0]
    inputs = jax.device_put(inputs, cpu)
    # A function of its own, or the change would reach the module that JAX has cached.
    module = jax.jit(partial(function), keep_unused=True).lower(*inputs).compiler_ir()

    def round_operands(op):
        if op.name in ("stablehlo.dot_general", "stablehlo.convolution"):
            with ir.InsertionPoint(op), op.location:
                for i, operand in enumerate(list(op.operands)):
                    op.operands[i] = stablehlo.reduce_precision(operand, 8, 7)
        return ir.WalkResult.ADVANCE

    with module.context:
        module.operation.walk(round_operands)
    program = cpu.client.compile_and_load(str(module), [cpu], get_compile_options(1, 1))
    return program.execute(jax.tree.leaves(inputs))


def errors(results, expected):
    """For each tensor, the largest error over the largest value."""
    pairs = [np.array(pair, np.float64) for pair in zip(results, expected, strict=True)]
    return np.array([np.abs(got - want).max() / np.abs(want).max() for got, want in pairs])


@each_model
def test_highest_precision_is_within_1e_4_of_the_cpu(model, random):
    function, inputs = model(random)
    with jax.default_matmul_precision("highest"):
        found = errors(on("minitpu", function, inputs), on("cpu", function, inputs))
    print(f"{model.__name__}: {found.max():.1e}")
    np.testing.assert_array_less(found, 1e-4)


@each_model
def test_default_precision_loses_only_what_bf16_operands_do(model, random):
    function, inputs = model(random)
    exact = on("cpu", function, inputs)
    found = errors(on("minitpu", function, inputs), exact)
    explained = errors(on_cpu_with_bf16_operands(function, inputs), exact)
    print(f"{model.__name__}: {found.max():.1e}, and bf16 explains {explained.max():.1e}")
    # Sums in another order tip a few later roundings the other way.
    np.testing.assert_array_less(found, 1.5 * explained + 1e-4)
