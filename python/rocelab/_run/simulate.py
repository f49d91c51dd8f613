import operator
from collections.abc import Callable

from rocelab import _core
from rocelab._base.files import at_place
from rocelab._base.warnings import warn_of
from rocelab._formats.scenario import job_of
from rocelab._spec.job import Job
from rocelab._spec.scenario import Scenario

from .result import Result

SOLVERS = ("packet", "fluid", "auto")


def checked_seed(seed: int) -> int:
    if not 0 <= operator.index(seed) < 2**64:
        raise _core.InputError(f"seed is {seed}, but must be from 0 to 2^64 - 1")
    return int(seed)


def checked_threads(threads: int, fluid: bool, job: Job) -> int:
    if not 1 <= operator.index(threads) <= _core.most_threads:
        raise _core.InputError(f"threads is {threads}, but must be from 1 to {_core.most_threads}")
    if fluid and threads > 1:
        job.warnings.append(f"threads is {threads}, but the fluid solver runs on one")
        return 1
    if job.runs_python and threads > 1:
        job.warnings.append(f"threads is {threads}, but a controller in Python runs on one")
        return 1
    return int(threads)


def is_fluid(solver: str) -> bool:
    if solver not in SOLVERS:
        raise _core.InputError(f"solver is {solver!r}, but must be packet, fluid or auto")
    return solver == "fluid"


def run_job(
    job: Job,
    solver: str,
    seed: int,
    threads: int = 1,
    progress: Callable[[float, float], bool] | None = None,
) -> Result:
    threads = checked_threads(threads, is_fluid(solver), job)
    with at_place(job.source):
        found = _core.simulate(job.core, solver, checked_seed(seed), threads, progress)
        return Result._from_core(found, job)


def simulate(scenario: Scenario, solver: str = "packet", seed: int = 1, threads: int = 1) -> Result:
    """Runs a scenario on the "packet" or the "fluid" solver, or on "auto", which picks the least
    detail that will do. One seed gives one result, on any number of `threads`.

    The run releases the GIL and stops on Ctrl-C. It raises `InputError` before it starts if the
    scenario is not valid; otherwise `result.summary["status"]` says why it ended.
    """
    job = job_of(scenario)
    given_by_load = 0 if scenario._source is None else len(job.warnings)
    result = run_job(job, solver, seed, threads)
    warn_of(result.warnings[given_by_load:])
    return result
