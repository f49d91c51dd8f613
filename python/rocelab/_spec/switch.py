from typing import Annotated, Any, Literal

from pydantic import model_validator

from .. import _core
from .base import Section
from .fields import Count, Keyword, Number, Priority, Rate, Size, Time


class Red(Section):
    """ECN marking: none up to `kmin`, a ramp to `pmax` at `kmax`, and all above."""

    kmin: Size
    kmax: Size
    pmax: Number

    @model_validator(mode="after")
    def _check(self) -> "Red":
        self._fill(_core.Red()).check()
        return self


class Ecn(Section):
    """Marking on all switch ports. Thresholds that are left out suit each port's speed."""

    enabled: bool | None = None
    point: Annotated[Literal["enqueue", "dequeue"], Keyword] | None = None
    kmin: Size | None = None
    kmax: Size | None = None
    pmax: Number | None = None
    by_speed: dict[Rate, Red] | None = None

    @model_validator(mode="before")
    @classmethod
    def _shorthands(cls, given: Any) -> Any:
        if isinstance(given, bool):
            return {"enabled": given}
        return dict(given) if isinstance(given, Red) else given

    def _apply(self, ecn: _core.Ecn) -> None:
        self._fill(ecn, but=("point", "by_speed"))
        if self.point:
            ecn.point = getattr(_core.MarkPoint, self.point)
        if self.by_speed is not None:
            ecn.by_speed = {speed: red._fill(_core.Red()) for speed, red in self.by_speed.items()}
        elif ecn.by_speed:  # from an ns-3 config, and what is set here goes before it
            ecn.by_speed = {
                speed: self._fill(red, but=("enabled", "point"))
                for speed, red in ecn.by_speed.items()
            }


class Pfc(Section):
    """Priority flow control. `priorities = []` turns it off."""

    priorities: tuple[Priority, ...] | None = None
    quanta: Count | None = None
    refresh: Number | None = None
    response: Time | None = None

    def _apply(self, pfc: _core.Pfc) -> None:
        self._fill(pfc, but=("quanta", "refresh"))
        self._fill(pfc.timing, but=("priorities", "response"))
        if self.quanta is not None or self.refresh is not None:
            pfc.timing.timed = True


class Buffer(Section):
    """The shared buffer of each switch."""

    size: Size | None = None
    cell: Size | None = None
    reserve: Size | None = None
    headroom: Size | None = None
    alpha: Number | None = None
    static_threshold: Size | None = None
    xon_offset: Size | None = None
    lossy_alpha: Number | None = None

    @model_validator(mode="after")
    def _one_threshold(self) -> "Buffer":
        if self.alpha is not None and self.static_threshold is not None:
            raise ValueError("give alpha or static_threshold, not both")
        return self

    def _apply(self, buffer: _core.Buffer) -> None:
        self._fill(buffer)
        if self.alpha is not None:
            buffer.alpha_by_speed = {}


class Switch(Section):
    """The settings that all switches share."""

    buffer: Buffer | None = None
    pfc: Pfc | None = None
    ecn: Ecn | None = None
    latency: Time | None = None

    def _apply(self, switch: _core.Switch) -> None:
        self._fill(switch, but=("buffer", "pfc", "ecn"))
        if self.buffer:
            self.buffer._apply(switch.buffer)
        if self.pfc:
            self.pfc._apply(switch.pfc)
        if self.ecn:
            self.ecn._apply(switch.ecn)
