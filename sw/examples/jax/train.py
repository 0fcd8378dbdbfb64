"""Trains a Flax network on handwritten digits. Nothing in it knows of minitpu.

JAX_PLATFORMS=minitpu .tools/bin/python sw/examples/jax/train.py
"""

import argparse
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx

DIGITS = Path(__file__).parent.parent / "digits"
BATCH = 32
HELD_OUT = 64


class Network(nnx.Module):
    def __init__(self, rngs: nnx.Rngs) -> None:
        self.hidden = nnx.Linear(64, 32, rngs=rngs)
        self.norm = nnx.LayerNorm(32, rngs=rngs)
        self.dropout = nnx.Dropout(0.1, rngs=rngs)
        self.scores = nnx.Linear(32, 10, rngs=rngs)

    def __call__(self, pixels: jax.Array) -> jax.Array:
        return self.scores(self.dropout(nnx.gelu(self.norm(self.hidden(pixels)))))


@nnx.jit
def train_step(
    network: Network, optimizer: nnx.Optimizer[Network], pixels: jax.Array, labels: jax.Array
) -> jax.Array:
    def loss(network: Network) -> jax.Array:
        return jnp.mean(optax.softmax_cross_entropy_with_integer_labels(network(pixels), labels))

    value: jax.Array
    value, gradients = nnx.value_and_grad(loss)(network)
    optimizer.update(network, gradients)
    return value


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=30)
    steps = parser.parse_args().steps

    pixels = np.load(DIGITS / "images.npy").astype(np.float32) / 16 - 0.3
    labels = np.load(DIGITS / "labels.npy").astype(np.int32)
    network = Network(nnx.Rngs(0))
    optimizer = nnx.Optimizer(network, optax.adam(0.02), wrt=nnx.Param)
    random = np.random.default_rng(0)
    print(f"Training on {jax.devices()[0]}")
    for step in range(1, steps + 1):
        batch = random.integers(HELD_OUT, len(pixels), BATCH)
        loss = train_step(network, optimizer, pixels[batch], labels[batch])
        print(f"step {step:3}: loss {loss:.4f}")

    network.eval()
    guesses = network(jnp.asarray(pixels[:HELD_OUT])).argmax(axis=1)
    print(f"{(guesses == labels[:HELD_OUT]).sum()} of {HELD_OUT} held-out digits are right")


if __name__ == "__main__":
    main()
