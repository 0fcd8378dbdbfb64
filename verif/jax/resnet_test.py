"""sw/examples/resnet.py, on tiny random weights."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import save_file

EXAMPLE = Path(__file__).resolve().parents[2] / "sw/examples/resnet.py"


@pytest.fixture
def folder(tmp_path, random):
    """A model with one plain block and one that halves the image, and a picture."""
    weights = {"fc.weight": random.normal(size=(10, 16)), "fc.bias": random.normal(size=10)}
    for name, norm, shape in [
        ("conv1", "bn1", (8, 3, 7, 7)),
        ("layer1.0.conv1", "layer1.0.bn1", (8, 8, 3, 3)),
        ("layer1.0.conv2", "layer1.0.bn2", (8, 8, 3, 3)),
        ("layer2.0.conv1", "layer2.0.bn1", (16, 8, 3, 3)),
        ("layer2.0.conv2", "layer2.0.bn2", (16, 16, 3, 3)),
        ("layer2.0.downsample.0", "layer2.0.downsample.1", (16, 8, 1, 1)),
    ]:
        weights[f"{name}.weight"] = random.normal(size=shape) / np.sqrt(np.prod(shape[1:]))
        for part in ("weight", "bias", "running_mean", "running_var"):
            weights[f"{norm}.{part}"] = random.uniform(0.2, 1, shape[0])
    save_file({k: v.astype(np.float32) for k, v in weights.items()}, tmp_path / "model.safetensors")
    settings = {"input_size": [3, 32, 32], "crop_pct": 0.9, "mean": [0.5] * 3, "std": [0.25] * 3}
    config = {"pretrained_cfg": settings, "label_names": list("abcdefghij")}
    (tmp_path / "config.json").write_text(json.dumps(config))
    Image.fromarray(random.integers(256, size=(40, 50, 3), dtype=np.uint8)).save(tmp_path / "a.png")
    return tmp_path


def classify(folder, image, *options):
    command = [sys.executable, EXAMPLE, folder / image, "--model", folder, *options]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_resnet_agrees_with_the_cpu_on_the_rtl(folder):
    result = classify(folder, "a.png", "--backend", "rtl", "--config", "base", "--json")
    assert result.returncode == 0, result.stderr
    assert "on the RTL" in result.stderr
    report = json.loads(result.stdout)
    assert report["top_class"] == report["cpu_top_class"]
    assert report["classes"][0]["name"] == "abcdefghij"[report["top_class"]]
    assert report["logit_error"] < 0.02
    assert report["cycles"] > 0
    assert report["checked_writes"] > 0


def test_resnet_names_what_is_wrong_with_its_input(folder):
    result = classify(folder, "config.json")
    assert (result.returncode, result.stdout) == (2, "")
    assert "config.json as an image" in result.stderr

    save_file({"fc.bias": np.zeros(3, np.float32)}, folder / "model.safetensors")
    result = classify(folder, "a.png")
    assert (result.returncode, result.stdout) == (2, "")
    assert "is no ResNet" in result.stderr
    assert "conv1.weight" in result.stderr
