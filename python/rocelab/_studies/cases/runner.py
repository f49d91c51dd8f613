"""Runs cases side by side. The solvers release the GIL, so threads will do on one machine."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import partial
from statistics import fmean
from typing import Any, TypeVar

from rocelab import _core
from rocelab._base.quantities import as_number, count
from rocelab._run.result import Result
from rocelab._run.simulate import run_job

from .case import Case
from .cluster import while_task_is_wanted
from .progress import Progress, showing_progress

T = TypeVar("T")

MOST_EFFORT = 1000
LEAST_EFFORT = 0.01
CALLS_IN_A_TASK = 8


def _run_on_dask(part: Callable[[Result], T], case: Case) -> T:
    try:
        return part(run_job(case.job(), case.solver, case.seed, progress=while_task_is_wanted()))
    except KeyboardInterrupt:  # cancelled while it was set up; a worker would take it for Ctrl-C
        raise RuntimeError("the run was cancelled") from None


def _call_each(function: Callable[..., T], calls: Sequence[tuple[Any, ...]]) -> list[T]:
    return [function(*arguments) for arguments in calls]


class Runner:
    """`effort` multiplies each budget of work. Budgets count packet-hops and never seconds, so
    one seed gives one answer on any machine. With `uses_auto`, the user's own traffic runs on the
    auto solver where it is too large for packets."""

    def __init__(
        self, pool: Executor, progress: Progress, effort: float, uses_auto: bool = False
    ) -> None:
        self.effort, self.uses_auto = effort, uses_auto
        self._pool, self._progress = pool, progress
        self._batches, self._batches_done = 1, 0
        # By the `id` of a case and a seed. Holding the case keeps that `id` its own.
        self.unmarked_runs: dict[tuple[int, int], tuple[Case, Result]] = {}

    def step(self, name: str, batches: int = 1) -> None:
        """Names the next `batches` calls of `run`."""
        self._batches, self._batches_done = batches, 0
        self._progress.begin(name)

    def run(self, cases: Sequence[Case]) -> list[Result]:
        return self.keeping(lambda result: result, cases)

    def keeping(self, part: Callable[[Result], T], cases: Sequence[Case]) -> list[T]:
        """Only that `part` of each result stays in memory."""
        if not cases:
            return []
        shares = [0.0] * len(cases)
        wanted = True

        def run_one(index: int, case: Case) -> T:
            def report(share: float, _simulated_seconds: float) -> bool:
                shares[index] = share
                return wanted

            return part(run_job(case.job(), case.solver, case.seed, progress=report))

        futures: list[Future[T]] = []
        try:
            for index, case in enumerate(cases):
                if isinstance(self._pool, ThreadPoolExecutor):
                    futures.append(self._pool.submit(run_one, index, case))
                else:  # a copy leaves its survey behind
                    futures.append(self._pool.submit(_run_on_dask, part, case.but()))
            while (state := wait(futures, 0.2, FIRST_EXCEPTION)).not_done:
                for future in state.done:
                    future.result()
                self._show(
                    fmean(1 if f.done() else s for f, s in zip(futures, shares, strict=True))
                )
            self._show(1)
            self._batches_done += 1
            return [future.result() for future in futures]
        finally:
            wanted = False
            for future in futures:
                future.cancel()

    def calling(self, function: Callable[..., T], calls: Sequence[tuple[Any, ...]]) -> list[T]:
        """For many short runs. On a cluster several share a task, which costs as much as one."""
        size = 1 if isinstance(self._pool, ThreadPoolExecutor) else CALLS_IN_A_TASK
        batches = [calls[start : start + size] for start in range(0, len(calls), size)]
        found: list[T] = []
        for results in self._pool.map(partial(_call_each, function), batches):
            found += results
            self._show(len(found) / len(calls))
        return found

    def _show(self, share: float) -> None:
        self._progress.update(min((self._batches_done + share) / self._batches, 0.99))


@contextmanager
def running(
    effort: float,
    workers: int | None,
    progress: bool,
    client: Any = None,
    solver: str | None = None,
) -> Iterator[Runner]:
    from loky import cpu_count  # unlike the standard one, it heeds a container's limit

    if not LEAST_EFFORT <= (as_number(effort) or 0) <= MOST_EFFORT:
        raise _core.InputError(
            f"effort is {effort!r}, but must be from {LEAST_EFFORT} to {MOST_EFFORT}"
        )
    if solver not in (None, "auto"):
        raise _core.InputError(
            f"solver is {solver!r:.80}, but must be 'auto' or left out, since each run of a study "
            "picks its own"
        )
    if client is not None:
        if workers is not None:
            raise _core.InputError(f"workers is {workers!r}, but must be None with a client")
        if not hasattr(client, "get_executor"):
            raise _core.InputError(f"client is {client!r:.80}, but must be a Dask Client")
        with showing_progress(progress) as display:
            yield Runner(client.get_executor(pure=False), display, effort, bool(solver))
        return
    threads = cpu_count() if workers is None else count("workers", workers, 1, 1024)
    with ThreadPoolExecutor(threads) as pool, showing_progress(progress) as display:
        yield Runner(pool, display, effort, bool(solver))
