"""The fluid model of DCQCN on one bottleneck."""

from dataclasses import dataclass
from typing import Any

from . import _core
from ._spec.base import Section
from ._spec.dcqcn import PaperDcqcn
from ._spec.fields import Count, Rate, Size, Time
from ._spec.switch import Red

_paper = _core.Bottleneck()


@dataclass(frozen=True)
class FixedPoint:
    """Where all flows have equal, steady rates.

    If it does not exist, `queue_bytes` is where RED's ramp would reach `p` if it went on.
    """

    exists: bool
    p: float
    queue_bytes: float
    rate_bps: float
    target_rate_bps: float
    alpha: float


@dataclass(frozen=True)
class Stability:
    """Of the exact linearisation. Without a fixed point it is not stable, and has no figures.

    `roots_per_s` has the rightmost first, and of a complex pair the upper one. `fairness_per_s` is
    the slowest decay of a difference between flows.
    """

    stable: bool
    roots_per_s: tuple[complex, ...] = ()
    fairness_per_s: float | None = None
    phase_margin_deg: float | None = None
    crossover_rad_s: float | None = None
    critical_delay_s: float | None = None


class Bottleneck(Section):
    """DCQCN flows through one RED queue. `delay` is round the loop. Defaults are the paper's."""

    flows: Count = _paper.flows
    speed: Rate = _paper.speed
    packet: Size = _paper.packet
    delay: Time = _paper.delay
    red: Red = Red(kmin=_paper.red.kmin, kmax=_paper.red.kmax, pmax=_paper.red.pmax)
    dcqcn: PaperDcqcn = PaperDcqcn()

    def fixed_point(self) -> FixedPoint:
        return FixedPoint(*self._struct().fixed_point())

    def stability(self) -> Stability:
        found = self._struct().stability()
        return Stability(found[0], tuple(found[1]), *found[2:]) if found else Stability(False)

    def replace(self, **changes: Any) -> "Bottleneck":
        return Bottleneck(**self._values() | changes)

    def _check(self) -> None:
        self._struct().check()

    def _struct(self) -> _core.Bottleneck:
        model = self._fill(_core.Bottleneck(), but=("red", "dcqcn"))
        self.red._fill(model.red)
        self.dcqcn._fill(model.dcqcn)
        return model
