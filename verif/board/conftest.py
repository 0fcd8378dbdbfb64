"""These tests run `make board-sim` and build/bin/minitpu as a user does."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from verif.cli.conftest import examples, minitpu, random  # noqa: F401

ROOT = Path(__file__).resolve().parents[2]


def make_command(target, **variables):
    """It builds no program: `make test` has, and other tests are using them."""
    settings = [f"{name}={value}" for name, value in variables.items()]
    return ["make", "-C", ROOT, "-o", "configure", "NINJA=true", target, *settings]


def make_environment():
    """The variables of the `make test` that runs us must not reach another make."""
    kept = {"PATH", "HOME", "TMPDIR", "MINITPU_JOBS", "CCACHE_DIR"}
    return {name: value for name, value in os.environ.items() if name in kept}


class Boards:
    """A running `make board-sim`. The slowest core clock has the fewest cycles for each byte."""

    def __init__(self, **variables):
        variables = {"CLOCK": 25, "SEED": int(os.environ.get("MINITPU_SEED") or 1)} | variables
        self.process = subprocess.Popen(
            make_command("board-sim", **variables),
            env=make_environment(),
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        line = next((line for line in self.process.stdout if "--port" in line), None)
        assert line, "make board-sim failed"
        self.options = line.split()
        self.ports = self.options[3::2]

    def stop(self):
        """Gives the number of bytes that the line damaged."""
        if self.process.stdout.closed:
            return None
        os.killpg(self.process.pid, signal.SIGINT)
        output = self.process.communicate(timeout=60)[0]
        damaged = re.findall(r"damaged (\d+) bytes", output)
        assert damaged, "the simulator ended early"
        return sum(map(int, damaged))


@pytest.fixture
def boards():
    started = []

    def start(**variables):
        started.append(Boards(**variables))
        return started[-1]

    yield start
    for each in started:
        each.stop()


@pytest.fixture
def make():
    def run(target, **variables):
        command, environment = make_command(target, **variables), make_environment()
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)

    return run
