"""Small models in plain JAX. Each takes a NumPy generator, and gives a function and its inputs."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import lax


def normal(random, *shape, fan_in=1):
    return (random.standard_normal(shape) / np.sqrt(fan_in)).astype(np.float32)


def weights(random, *shape):
    return normal(random, *shape, fan_in=np.prod(shape[:-1]))


def cross_entropy(logits, labels):
    return optax.softmax_cross_entropy_with_integer_labels(logits, labels).mean()


def mlp_step_with_adam(random):
    sizes = [(20, 32), (32, 24), (24, 10)]
    params = [(weights(random, *size), normal(random, size[1], fan_in=10)) for size in sizes]
    adam = optax.adam(1e-3)

    def loss(params, x, labels):
        for w, b in params[:-1]:
            x = jax.nn.relu(x @ w + b)
        return cross_entropy(x @ params[-1][0] + params[-1][1], labels)

    def step(params, x, labels):
        value, gradients = jax.value_and_grad(loss)(params, x, labels)
        updates, state = adam.update(gradients, adam.init(params))
        return value, optax.apply_updates(params, updates), state

    return step, (params, normal(random, 16, 20), random.integers(0, 10, 16, np.int32))


def cnn_and_gradient(random):
    def block(inputs, outputs):
        scale, shift = 1 + normal(random, outputs, fan_in=25), normal(random, outputs, fan_in=25)
        return weights(random, 3, 3, inputs, outputs), scale, shift

    params = (block(3, 8), block(8, 16), weights(random, 64, 10))

    def convolve(x, kernel, scale, shift):
        x = lax.conv_general_dilated(
            x, kernel, (1, 1), "SAME", None, None, ("NHWC", "HWIO", "NHWC")
        )
        x = (x - x.mean((0, 1, 2))) * lax.rsqrt(x.var((0, 1, 2)) + 1e-5)
        return jax.nn.relu(x * scale + shift)

    def loss(params, x, labels):
        window = (1, 2, 2, 1)
        x = lax.reduce_window(convolve(x, *params[0]), -jnp.inf, lax.max, window, window, "VALID")
        x = lax.reduce_window(convolve(x, *params[1]), 0.0, lax.add, window, window, "VALID") / 4
        logits = x.reshape(len(x), -1) @ params[2]
        return cross_entropy(logits, labels), logits

    inputs = (params, normal(random, 2, 8, 8, 3), random.integers(0, 10, 2, np.int32))
    return jax.value_and_grad(loss, has_aux=True), inputs


def gpt_decode_loop(random):
    """Reads a prompt of three tokens, and then feeds on its own most likely ones."""
    vocabulary, width, heads, steps, layers = 40, 32, 2, 6, 2
    shapes = [(width, 3 * width), (width, width), (width, 2 * width), (2 * width, width)]
    blocks = [[weights(random, *shape) for shape in shapes] for _ in range(layers)]
    params = normal(random, vocabulary, width), normal(random, steps, width), blocks

    def layer(x, position, cache, qkv, out, up, down):
        q, k, v = (jax.nn.standardize(x) @ qkv).reshape(3, heads, -1)
        cache = lax.dynamic_update_slice(cache, jnp.stack([k, v])[:, None], (0, position, 0, 0))
        scores = jnp.einsum("hd,thd->ht", q, cache[0]) / np.sqrt(width // heads)
        attention = jax.nn.softmax(jnp.where(jnp.arange(steps) <= position, scores, -jnp.inf))
        x += jnp.einsum("ht,thd->hd", attention, cache[1]).reshape(-1) @ out
        return x + jax.nn.gelu(jax.nn.standardize(x) @ up) @ down, cache

    def decode(params, head, prompt):
        embedding, positions, blocks = params

        def step(carry, position):
            token, caches = carry
            token = jnp.where(position < len(prompt), prompt[position], token)
            x = embedding[token] + positions[position]
            for i, block in enumerate(blocks):
                x, caches[i] = layer(x, position, caches[i], *block)
            logits = jax.nn.standardize(x) @ head
            return (logits.argmax(), caches), (logits.argmax(), logits)

        caches = [jnp.zeros((2, steps, heads, width // heads))] * layers
        return lax.scan(step, (0, caches), jnp.arange(steps))

    prompt = random.integers(0, vocabulary, 3, np.int32)
    return decode, (params, weights(random, width, vocabulary), prompt)


def llama_block_and_gradient(random):
    tokens, width, groups, heads_in_group, depth = 8, 32, 2, 2, 8
    shapes = {
        **dict.fromkeys(("q", "out"), (width, width)),
        **dict.fromkeys(("k", "v"), (width, groups * depth)),
        **dict.fromkeys(("gate", "up"), (width, 48)),
        "down": (48, width),
    }
    params = {name: weights(random, *shape) for name, shape in shapes.items()}
    params["norms"] = 1 + normal(random, 2, width, fan_in=25)

    def rms_norm(x, scale):
        return x * lax.rsqrt(jnp.mean(x * x, -1, keepdims=True) + 1e-6) * scale

    def rope(x):
        angles = jnp.arange(tokens)[:, None, None] * 1e4 ** -(jnp.arange(0, depth, 2) / depth)
        (a, b), cos, sin = jnp.split(x, 2, -1), jnp.cos(angles), jnp.sin(angles)
        return jnp.concatenate([a * cos - b * sin, a * sin + b * cos], -1)

    def block(p, x):
        q, k, v = ((rms_norm(x, p["norms"][0]) @ p[n]).reshape(tokens, -1, depth) for n in "qkv")
        q = rope(q).reshape(tokens, groups, heads_in_group, depth)
        scores = jnp.einsum("tghd,sgd->ghts", q, rope(k)) / np.sqrt(depth)
        attention = jax.nn.softmax(jnp.where(jnp.tri(tokens, dtype=bool), scores, -1e30))
        x += jnp.einsum("ghts,sgd->tghd", attention, v).reshape(tokens, width) @ p["out"]
        h = rms_norm(x, p["norms"][1])
        x += (jax.nn.silu(h @ p["gate"]) * (h @ p["up"])) @ p["down"]
        return jnp.mean(x * x), x

    return jax.value_and_grad(block, (0, 1), has_aux=True), (params, normal(random, tokens, width))
