"""Installs Open MPI into TOOLS/mpi, unless it is there already."""

import fcntl
import sys
from pathlib import Path

from . import install

PINS = {"openmpi": "5.0.11"}


def main(tools: Path) -> None:
    prefix = tools / "mpi"
    with (tools / "mpi-lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if install.is_installed(prefix, PINS):
            return
        print(f"Installing Open MPI from {install.CHANNEL} into {prefix}.", flush=True)
        install.install(prefix, [f"{name}=={version}" for name, version in PINS.items()])


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
