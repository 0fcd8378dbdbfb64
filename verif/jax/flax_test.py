"""A stock Flax model trains on the RTL as it does on the CPU."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

TRAIN = Path(__file__).resolve().parents[2] / "sw/examples/jax/train.py"


def train(platform):
    command = [sys.executable, TRAIN, "--steps", "5"]
    output = subprocess.check_output(
        command, env=os.environ | {"JAX_PLATFORMS": platform}, text=True
    )
    return output, [float(loss) for loss in re.findall(r"loss (\S+)", output)]


@pytest.mark.machine(backend="rtl")
def test_the_example_follows_the_losses_of_the_cpu():
    output, losses = train("minitpu")
    assert "MinitpuDevice" in output
    assert losses[-1] < 0.7 * losses[0]
    np.testing.assert_allclose(losses, train("cpu")[1], rtol=0.02)
