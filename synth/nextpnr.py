"""Runs nextpnr for ECP5 in two steps, and reports the slowest paths after each."""

import json
import subprocess
from dataclasses import asdict
from pathlib import Path
from typing import Any

from . import paths
from .yosys import FlowError

PLACER = ["--placer-heap-timingweight", "30", "--placer-heap-critexp", "4"]
GROUPS_SHOWN = 15
GROUPS_KEPT = 300


def _step(command: list[str], out: Path, name: str) -> list[paths.Group]:
    log, delays = out / f"{name}.log", out / f"{name}.sdf"
    with log.open("w") as stream:
        status = subprocess.call(
            [*command, "--sdf", delays.name], cwd=out, stdout=stream, stderr=stream
        )
    if status != 0:
        raise FlowError("\n".join([*log.read_text().splitlines()[-10:], f"nextpnr failed: {log}"]))
    with delays.open() as lines:
        groups = paths.slowest(paths.parse_sdf(lines))[:GROUPS_KEPT]
    if not groups:
        raise FlowError("the design has no path between registers")
    (out / f"{name}-paths.txt").write_text(paths.table(groups) + "\n")
    print(f"Slowest paths, {name}:", paths.table(groups[:GROUPS_SHOWN]), sep="\n", flush=True)
    return groups


def place_and_route(
    nextpnr: Path,
    out: Path,
    device_options: list[str],
    mhz: float,
    seed: int,
    textcfg: str | None = None,
) -> dict[str, Any]:
    """Takes netlist.json in `out`, and gives nextpnr's report with `slowest_paths` added.

    This build of nextpnr is WebAssembly and sees only relative paths reliably, so files in
    `device_options`, and `textcfg`, are named from `out`.
    """
    command = [str(nextpnr.absolute()), *device_options, "--timing-allow-fail"]
    command += ["--freq", str(mhz), "--seed", str(seed)]
    place = ["--json", "netlist.json", "--no-route", "--write", "placed.json", *PLACER]
    route = ["--json", "placed.json", "--no-pack", "--no-place", "--report", "nextpnr.json"]
    route += ["--textcfg", textcfg] if textcfg else []
    _step(command + place, out, "placed")
    groups = _step(command + route, out, "routed")
    report: dict[str, Any] = json.loads((out / "nextpnr.json").read_text())
    return report | {"slowest_paths": [asdict(group) for group in groups]}
