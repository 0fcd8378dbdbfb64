"""Whole models on the RTL, against JAX on the CPU."""

from functools import partial

import jax
import minitpu
import models
import numpy as np
import pytest
from jax.extend.backend import get_compile_options
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

pytestmark = pytest.mark.machine(backend="rtl")


def on_chip(function, inputs, precision):
    with jax.default_matmul_precision(precision):
        results = jax.tree.leaves(jax.jit(function)(*inputs))
    print(f"{precision}: {minitpu.last_run()['cycles']} cycles")
    return results


def round_operands(op):
    """What the MXU should give: each operand of a product is rounded, and nothing else is."""
    if op.name in ("stablehlo.dot_general", "stablehlo.convolution"):
        with ir.InsertionPoint(op), op.location:
            for i, operand in enumerate(list(op.operands)):
                op.operands[i] = stablehlo.reduce_precision(operand, 8, 7)
    return ir.WalkResult.ADVANCE


def on_cpu(function, inputs, rewrite=None):
    cpu = jax.devices("cpu")[0]
    inputs = jax.device_put(inputs, cpu)
    # A function of its own, or the rewrite would reach the module that JAX has cached.
    module = jax.jit(partial(function), keep_unused=True).lower(*inputs).compiler_ir()
    if rewrite:
        with module.context:
            module.operation.walk(rewrite)
    options = get_compile_options(1, 1)
    options.executable_build_options.debug_options.xla_backend_optimization_level = 0
    return cpu.client.compile_and_load(str(module), [cpu], options).execute(jax.tree.leaves(inputs))


def errors(results, expected):
    """For each tensor, the largest error over the largest value."""
    pairs = [np.array(pair, np.float64) for pair in zip(results, expected, strict=True)]
    return np.array([np.abs(got - want).max() / np.abs(want).max() for got, want in pairs])


@pytest.mark.parametrize(
    "model",
    [
        models.mlp_step_with_adam,
        models.cnn_and_gradient,
        models.gpt_decode_loop,
        models.llama_block_and_gradient,
    ],
)
def test_a_model_is_as_accurate_as_its_precision_allows(model, random):
    function, inputs = model(random)
    exact = on_cpu(function, inputs)
    explained = errors(on_cpu(function, inputs, round_operands), exact)
    default = errors(on_chip(function, inputs, "default"), exact)
    highest = errors(on_chip(function, inputs, "highest"), exact)
    print(f"highest {highest.max():.1e}, default {default.max():.1e}, bf16 {explained.max():.1e}")
    np.testing.assert_array_less(highest, 1e-4)
    # Sums in another order tip a few later roundings the other way.
    np.testing.assert_array_less(default, 1.5 * explained + 1e-4)
