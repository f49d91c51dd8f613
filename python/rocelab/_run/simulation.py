"""A run that its caller moves on."""

import math
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rocelab import _core
from rocelab._base.files import StrPath, at_place, read_bytes, replacing_file
from rocelab._base.quantities import Quantity, time
from rocelab._base.warnings import warn_of
from rocelab._formats.scenario import job_of, refuse_overwriting_its_files
from rocelab._spec.fabric import Link
from rocelab._spec.own.section import code_of
from rocelab._spec.scenario import Scenario
from rocelab._spec.traffic import Flow

from . import saved
from .changes import CONTROLLERS, ECN, Changeable, sections_of
from .result import Result
from .simulate import checked_seed, checked_threads, is_fluid

TICKS_PER_SECOND = 10**12
MOST_SAVED_BYTES = 8 * 10**9
_OWN = ("_run", "_callbacks", "_scenario", "_lock")  # a user's other attributes are pickled too


@dataclass(frozen=True)
class Completion:
    """The end of a flow. `flow` is its row in `result.flows`."""

    flow: int
    time_s: float
    status: str


Action = Callable[["Simulation"], object]
OnCompletion = Callable[["Simulation", Completion], object]


def _callable(callback: Any) -> Any:
    if not callable(callback):
        raise TypeError(f"expected a function, not {callback!r}")
    return callback


def _completion(flow: int, ticks: int, status: str) -> Completion:
    return Completion(flow, ticks / TICKS_PER_SECOND, status)


@dataclass
class _Callbacks:
    """The core keeps their order, and knows each by its number here."""

    once: dict[int, Callable[..., object]] = field(default_factory=dict)
    listeners: dict[int, OnCompletion] = field(default_factory=dict)
    numbers: int = 0

    def next_number(self) -> int:
        self.numbers += 1
        return self.numbers

    def copy(self) -> "_Callbacks":
        return _Callbacks({**self.once}, {**self.listeners}, self.numbers)

    def pending(self) -> list[Callable[..., object]]:
        return [*self.once.values(), *self.listeners.values()]

    def take(self, number: int) -> Callable[..., object]:
        return self.listeners[number] if number in self.listeners else self.once.pop(number)


class Simulation:
    """A scenario, which needs no traffic, moved on step by step. Times are on its own clock.

    Callbacks come in time order, are handed the simulation, and may do anything but advance it. If
    one raises, the next call that advances goes on from there.
    """

    _scenario: Scenario | None = None  # a restored run has none

    def __init__(
        self, scenario: Scenario, solver: str = "packet", seed: int = 1, threads: int = 1
    ) -> None:
        fluid = is_fluid(solver)
        if solver == "auto":
            raise _core.InputError(
                "solver is 'auto', which must know all the traffic ahead; a Simulation takes "
                "packet or fluid"
            )
        job = job_of(scenario)
        if scenario._source is None:
            warn_of(job.warnings)
        with at_place(job.source):
            threads = checked_threads(threads, fluid, job)
            core = _core.start(job.core, fluid, checked_seed(seed), threads)
        self._take(saved.Run(core, job, Changeable.of(scenario), threads), _Callbacks())
        self._scenario = scenario

    def _take(self, run: saved.Run, callbacks: _Callbacks) -> None:
        self._run, self._callbacks = run, callbacks
        self._lock = threading.RLock()  # the solver runs without the GIL

    @property
    def _core(self) -> _core.Simulation:
        return self._run.core

    @property
    def now(self) -> float:
        """In seconds."""
        with self._lock:
            return self._core.now() / TICKS_PER_SECOND

    def add_flow(
        self,
        src: int,
        dst: int,
        size: Quantity,
        callback: OnCompletion | None = None,
        **settings: Any,
    ) -> int:
        """Returns its number. `settings` are those of a `Flow`; `start` is now unless given."""
        flow = Flow(src=src, dst=dst, size=size, **settings)._fill(_core.Flow())
        own = None if callback is None else _callable(callback)
        with self._lock:
            if settings.get("start") is None:
                flow.start = self.now
            number = self._callbacks.next_number()
            row = self._core.add_flow(flow, None if own is None else number)
            if own is not None:
                self._callbacks.once[number] = own
        return row

    def on_completion(self, callback: OnCompletion) -> None:
        """Calls `callback(simulation, completion)` for every flow, after the flow's own."""
        with self._lock:
            own, number = _callable(callback), self._callbacks.next_number()
            self._callbacks.listeners[number] = own
            self._core.on_completion(number)

    def schedule(self, at: Quantity, action: Action) -> None:
        """Calls `action(simulation)` then, after that instant's completions."""
        with self._lock:
            ticks, own, number = self._ticks(at), _callable(action), self._callbacks.next_number()
            self._core.schedule(ticks, number)
            self._callbacks.once[number] = own

    def advance_to(self, until: Quantity) -> None:
        """Does all that is due up to and at that time."""
        while self.advance_to_completion(until):
            pass

    def run(self) -> None:
        """Until all flows have ended and all actions have run, or nothing can move any more."""
        while self.advance_to_completion():
            pass

    def advance_to_completion(self, until: Quantity | None = None) -> Completion | None:
        """Stops after the next completion's callbacks; None if there is none by `until`."""
        with self._lock:
            end = None if until is None else self._ticks(until)
            found = self._core.advance_to_completion(end, self._call)
        return found and _completion(*found)

    def next_event_time(self) -> float:
        """No callback comes before this, unless something is added; infinity if none will.

        It may be early, since a solver cannot look further ahead than a window or a step.
        """
        with self._lock:
            due = self._core.next_event_time()
        if due is None:
            return math.inf
        seconds = due / TICKS_PER_SECOND
        # After an hour or so a float misses picoseconds, and must not fall short of the event.
        while round(seconds * TICKS_PER_SECOND) < due:
            seconds = math.nextafter(seconds, math.inf)
        return seconds

    def change_link(
        self,
        a: int,
        b: int,
        *,
        speed: Quantity | None = None,
        loss: float | None = None,
        ber: float | None = None,
    ) -> None:
        """Both directions, from now on. `speed` may be up to what the link started with."""
        link: Any = Link(a=a, b=b, speed=speed, loss=loss, ber=ber)
        with self._lock:
            self._core.change_link(link.a, link.b, link.speed, link.loss, link.ber)

    def change(self, changes: Mapping[str, Any]) -> None:
        """Sets keys of `switch.ecn` or the controller from now on, as `Scenario.replace` does."""
        sections = sections_of(changes)
        with self._lock:
            settings, job = self._run.settings.after(changes, self._core.changeable())
            known = self._run.job.warnings
            warn_of(each for each in job.warnings if not any(each in old for old in known))
            self._core.change(job.core, ECN in sections, bool(sections & CONTROLLERS))
            self._run = self._run._replace(settings=settings)

    def copy(self) -> "Simulation":
        """A branch that goes on by itself. It calls the same callbacks, and hands them itself."""
        with self._lock:
            branch = object.__new__(Simulation)
            vars(branch).update(vars(self), _run=self._run.copy(), _lock=threading.RLock())
            branch._callbacks = self._callbacks.copy()
        return branch

    def result(self) -> Result:
        """As of now. Its status is `running` while flows are under way."""
        with self._lock:
            return Result._from_core(self._core.result(), self._run.job)

    def save(self, path: StrPath, *, drop_callbacks: bool = False) -> None:
        """Writes a file that `Simulation.load` reads in every later release. It holds all that the
        scenario read from other files, and no code. So pending callbacks are refused or dropped.
        """
        if self._scenario:
            refuse_overwriting_its_files(self._scenario, Path(path).parent, [Path(path).name])
        with self._lock:
            if not drop_callbacks and (pending := self._callbacks.pending()):
                raise _core.InputError(
                    f"a file holds no code, but the callback {pending[0]!r:.80} is pending; give "
                    "drop_callbacks=True, or pickle the simulation"
                )
            content = saved.to_bytes(self._run, callbacks=False)
        with replacing_file(Path(path)) as file:
            file.write_bytes(content)

    @classmethod
    def load(
        cls,
        path: StrPath,
        threads: int = 1,
        *,
        controller: type | StrPath | None = None,
        exact: bool = True,
    ) -> "Simulation":
        """Runs a saved run again up to where it was saved, which takes as long as it did then.

        If the models have changed since and it comes to another state, it is refused, or without
        `exact` it goes on with a warning. A `controller` of your own must be given again.
        """
        code = None if controller is None else code_of(controller)
        content = read_bytes(Path(path), MOST_SAVED_BYTES)
        with at_place(path):
            run, doubts = saved.from_bytes(content, threads, code, exact=exact, callbacks=False)
        warn_of(doubts)
        simulation = cls.__new__(cls)
        simulation._take(run, _Callbacks())
        return simulation

    def __getstate__(self) -> dict[str, Any]:
        """Of plain values, so that later releases can read it."""
        with self._lock:
            saved.require_picklable(self._callbacks.pending())
            return {
                "run": saved.to_bytes(self._run, callbacks=True),
                "threads": self._run.threads,
                "controller": self._run.settings.code,
                "callbacks": vars(self._callbacks.copy()),
                "attributes": {name: v for name, v in vars(self).items() if name not in _OWN},
            }

    def __setstate__(self, state: dict[str, Any]) -> None:
        run, doubts = saved.unpickled(state["run"], state["threads"], state["controller"])
        warn_of(doubts)
        vars(self).update(state["attributes"])
        self._take(run, _Callbacks(**state["callbacks"]))

    def __copy__(self) -> "Simulation":
        return self.copy()

    def __deepcopy__(self, memo: object) -> "Simulation":
        return self.copy()

    def __repr__(self) -> str:
        return f"<Simulation at {_core.format_time(self.now, 6)}>"

    def _ticks(self, when: Quantity) -> int:
        seconds = time("the time", when)
        if not abs(seconds) <= _core.longest_time:
            raise _core.InputError(f"the time is {when}, past the limit of {_core.longest_time:g}s")
        ticks = round(seconds * TICKS_PER_SECOND)
        if ticks < self._core.now() and seconds < self.now:
            past, now = (_core.format_time(each, 13) for each in (seconds, self.now))
            raise _core.InputError(f"{past} is in the past: it is now {now}")
        return max(ticks, self._core.now())

    def _call(self, number: int, ended: tuple[int, int, str] | None) -> None:
        arguments = () if ended is None else (_completion(*ended),)
        self._callbacks.take(number)(self, *arguments)
