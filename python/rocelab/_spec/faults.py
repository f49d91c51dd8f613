from typing import Literal

from .. import _core
from .base import Section
from .fields import Count, Priority, Time


class PauseStorm(Section):
    """A stuck receiver, which keeps a priority paused for `duration`, or for ever."""

    kind: Literal["pause-storm"] = "pause-storm"
    host: Count
    priority: Priority | None = None
    start: Time | None = None
    duration: Time | None = None

    def _struct(self) -> _core.PauseStorm:
        return self._fill(_core.PauseStorm())


Fault = PauseStorm
