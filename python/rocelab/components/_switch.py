"""The components of a switch."""

from collections.abc import Iterable
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rocelab import _core
from rocelab._base import quantities
from rocelab._base.quantities import Quantity
from rocelab._base.warnings import warn_of
from rocelab._run.settings import ResolvedSettings, resolve
from rocelab._run.simulate import checked_seed
from rocelab._spec.fabric import Star
from rocelab._spec.nic import Nic
from rocelab._spec.qos import Qos
from rocelab._spec.resolved import switch_node
from rocelab._spec.scenario import Scenario
from rocelab._spec.switch import Buffer, Ecn, Pfc, Red, Switch

from ._arguments import columns, counts, depth, depths, size, sizes
from ._component import Component, section, unheeded

B = TypeVar("B", bound="SharedBuffer")

ACCEPTS, PAUSES, RESUMES = 1, 2, 4  # the bits of what the compiled buffer answers
QUEUES = 8


class RedMarker(Component[_core.Marking]):
    """The ECN marking of one egress port. Give each port its own `seed`."""

    _kind = _core.Marking

    def __init__(self, ecn: Ecn | Red | None = None, *, speed: Quantity, seed: int = 1) -> None:
        settings, struct = section(Ecn, ecn), _core.Ecn()
        warn_of(unheeded(self, settings, "priorities", "point", "fast_cnp"))
        settings._apply(struct)
        self._core = _core.Marking(struct, quantities.rate("speed", speed), checked_seed(seed))

    def marks(self, queue_bytes: Quantity) -> bool:
        """Whether to mark a packet. `queue_bytes` leaves out the packet itself."""
        return self._core.marks(depth("queue_bytes", queue_bytes))

    def probability(self, queue_bytes: Quantity) -> float:
        return self._core.probability(depth("queue_bytes", queue_bytes))

    def replay(self, queue_bytes: ArrayLike) -> NDArray[np.bool_]:
        """Whether each packet is marked."""
        return self._core.replay(*columns(queue_bytes=depths("queue_bytes", queue_bytes)))


class Admission(NamedTuple):
    """It is true if the frame is accepted. A pause can go with a drop too."""

    accepted: bool
    pause: bool

    def __bool__(self) -> bool:
        return self.accepted


class BufferReplay(NamedTuple):
    """For each row: whether a frame got in, and whether to pause or to resume its ingress."""

    accepted: NDArray[np.bool_]
    pause: NDArray[np.bool_]
    resume: NDArray[np.bool_]


ADMISSIONS = [Admission(bool(bits & ACCEPTS), bool(bits & PAUSES)) for bits in range(RESUMES)]


def _buffer_of(settings: ResolvedSettings, switch: int | str | None) -> _core.Buffering:
    resolved = settings._resolved
    node = None if switch is None else settings._node("switch", switch)
    node = switch_node(resolved.topology, node)
    if any(resolved.core.port(node, 1 + n).queue_limits for n in range(resolved.core.ports(node))):
        warn_of(
            [
                "queue_limits, and those of UET, have no effect on SharedBuffer; your simulator "
                "must compare queue_bytes with them"
            ]
        )
    return _core.Buffering(resolved.core, node)


class SharedBuffer(Component[_core.Buffering]):
    """The memory of one switch, whose ports count from 0.

    What `buffer` leaves out, such as the headroom, is worked out as in a scenario, from the links'
    `speed` and `delay` and from the `mtu`. Priority 3 is `lossless` unless others are given.
    """

    _kind = _core.Buffering

    def __init__(
        self,
        buffer: Buffer | None = None,
        *,
        ports: int,
        speed: Quantity,
        delay: Quantity | None = None,
        mtu: Quantity | None = None,
        lossless: Iterable[int] | None = None,
    ) -> None:
        pfc = Pfc(priorities=_core.BufferParams().lossless if lossless is None else lossless)
        fabric = Star(hosts=quantities.count("ports", ports, 2, 65_536), speed=speed, delay=delay)
        scenario = Scenario(fabric=fabric, nic=Nic(mtu=mtu), switch=Switch(buffer=buffer, pfc=pfc))
        self._core = _buffer_of(resolve(scenario), None)

    @classmethod
    def of(cls: type[B], scenario: Scenario, switch: int | str | None = None) -> B:
        """The buffer of a scenario's switch, by default the first. Its port 1 is port 0 here."""
        buffer = cls.__new__(cls)
        buffer._core = _buffer_of(resolve(scenario), switch)
        return buffer

    def admit(self, ingress: int, egress: int, priority: int, frame_bytes: Quantity) -> Admission:
        """A frame has come in. Says whether it stays, and whether to pause its ingress."""
        frame = size("frame_bytes", frame_bytes)
        return ADMISSIONS[self._core.admit(ingress, egress, priority, frame)]

    def release(self, ingress: int, egress: int, priority: int, frame_bytes: Quantity) -> bool:
        """A frame that was accepted leaves. Says whether to resume its ingress."""
        return self._core.release(ingress, egress, priority, size("frame_bytes", frame_bytes))

    def queue_bytes(self, egress: int, priority: int) -> int:
        """The sum of the frames that wait for that port with that priority."""
        return self._core.queue_bytes(egress, priority)

    @property
    def pool_bytes(self) -> int:
        """What reserves and headroom leave for sharing."""
        return self._core.pool_bytes()

    @property
    def shared_bytes(self) -> int:
        """How much of the pool is in use."""
        return self._core.shared_bytes()

    def replay(
        self,
        ingress: ArrayLike,
        egress: ArrayLike,
        priority: ArrayLike,
        frame_bytes: ArrayLike,
        *,
        leaves: ArrayLike = False,
    ) -> BufferReplay:
        """Admits the frame of each row, or releases it where `leaves` is true."""
        rows = columns(
            ingress=counts("ingress", ingress),
            egress=counts("egress", egress),
            priority=counts("priority", priority),
            frame_bytes=sizes("frame_bytes", frame_bytes),
            leaves=counts("leaves", leaves),
        )
        bits = self._core.replay(*rows)
        return BufferReplay(*((bits & bit) != 0 for bit in (ACCEPTS, PAUSES, RESUMES)))


class Ets(Component[_core.Scheduling]):
    """Shares a port among its eight queues, by the `classes` of `qos`.

    As in a scenario, the CNPs' priority is strict unless a class lists it.
    """

    _kind = _core.Scheduling

    def __init__(self, qos: Qos | None = None) -> None:
        settings = section(Qos, qos)
        warn_of(unheeded(self, settings, "dscp", "willing"))
        self._core = _core.Scheduling(settings._ets(_core.Nic().cnp_priority))

    def queue_of(self, priority: int) -> int:
        return self._core.queue_of(priority)

    def select(self, ready: Iterable[int]) -> int:
        """Which of the queues that have a frame, and are not paused, sends next."""
        return self._core.select(list(ready))

    def charge(self, queue: int, frame_bytes: Quantity) -> None:
        """The queue has sent a frame, whose size includes the gap after it."""
        self._core.charge(queue, size("frame_bytes", frame_bytes))

    def replay(self, frame_bytes: ArrayLike) -> NDArray[np.int64]:
        """The queue that sends in each turn. A row has each queue's next frame, or 0 for none."""
        heads = counts("frame_bytes", frame_bytes)
        if heads.shape[1:] != (QUEUES,):
            raise _core.InputError(
                f"frame_bytes has the shape {heads.shape}, but needs rows of {QUEUES} queues"
            )
        return self._core.replay(np.ascontiguousarray(heads))
