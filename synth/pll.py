"""The dividers of the PLL in synth/ecp5/board_top.sv, and how to change them after routing."""

import re
from dataclasses import dataclass

from .yosys import FlowError

REFERENCE_MHZ = 25
MULTIPLIERS = range(17, 32)  # The oscillator within the PLL runs at 400 to 800 MHz.
CENTRE = 24


@dataclass(frozen=True)
class Setting:
    multiplier: int
    divider: int

    @property
    def mhz(self) -> float:
        return REFERENCE_MHZ * self.multiplier / self.divider


def fastest(limit_mhz: float) -> Setting:
    """The fastest clock that is not above the limit."""
    settings = (Setting(m, d) for m in MULTIPLIERS for d in range(1, m + 1))
    allowed = [setting for setting in settings if setting.mhz <= limit_mhz]
    if not allowed:
        raise FlowError(f"the core needs {REFERENCE_MHZ} MHz or more, not {limit_mhz:.1f}")
    return max(allowed, key=lambda setting: (setting.mhz, -abs(setting.multiplier - CENTRE)))


def _words(setting: Setting) -> dict[str, int]:
    outputs = {"CLKOP": setting.multiplier, "CLKOS": setting.divider}
    return {f"{name}_{word}": n - 1 for name, n in outputs.items() for word in ("DIV", "CPHASE")}


def retune(config: str, old: Setting, new: Setting) -> str:
    """Takes and gives a routed design in the text form that ecppack reads."""
    for name, value in _words(old).items():
        line = f"word: {name} {_words(new)[name]:07b}"
        config, count = re.subn(f"^word: {name} {value:07b}$", line, config, flags=re.MULTILINE)
        if count != 1:
            raise FlowError(f"the routed design does not have one PLL with {name} = {value}")
    return config
