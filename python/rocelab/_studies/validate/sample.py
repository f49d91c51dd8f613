"""How much of a job each run of the sign-off takes, and on which solver."""

import math

from rocelab._spec.scenario import Sampling, Scenario

from ..cases.case import Case, iterations_of, jobs_of

LEAST_ITERATIONS = 3
MOST_ITERATIONS = {"packet": 25, "fluid": 250, "auto": 250}
OVERRUN = 5  # times the budget, which is spent before the job is cut or scaled down


def is_uniform(scenario: Scenario) -> bool:
    """Whether one iteration is like another: there are only jobs, and they start together."""
    jobs = jobs_of(scenario)
    return len(jobs) == len(scenario.traffic or ()) and len({job.start or 0 for job in jobs}) == 1


def sample_of(
    job: Case, budget: float, effort: float, iterations_in_all: float, uses_auto: bool = False
) -> Case:
    """A job that is not uniform runs as it is written, and is taken to come again and again."""
    uniform = is_uniform(job.scenario)
    in_all = max(math.ceil(iterations_in_all), 1)
    least = min(LEAST_ITERATIONS, in_all) if uniform else iterations_of(job.scenario)
    job = job.having(sampling=Sampling(samples=0))
    if job.repeated(least).cost > budget:
        if uses_auto and job.repeated(1).suits_auto:
            job = job.but(solver="auto")
        elif job.repeated(1).suits_fluid:
            job = job.but(solver="fluid")
    affordable = least * budget / max(job.repeated(least).cost, 1)
    if uniform:
        count = max(int(min(affordable, MOST_ITERATIONS[job.solver] * effort, in_all)), least)
    else:
        count = min(max(int(OVERRUN * affordable), LEAST_ITERATIONS), least)
    sample = job.repeated(count)
    if job.solver == "packet" and sample.cost > OVERRUN * budget:
        return sample.scaled_to(OVERRUN * budget)
    return sample


def caveats(job: Case, sample: Case) -> list[str]:
    found = []
    ran, written = iterations_of(sample.scenario), iterations_of(job.scenario)
    if ran < written and not is_uniform(job.scenario):
        found.append(
            f"the sign-off ran {ran:,} of the job's {written:,} iterations, so bursts beside it "
            f"count {written / ran:.3g} times too often; more effort raises that"
        )
    if sample.scale < 1:
        found.append(
            f"the sign-off ran the job at {100 * sample.scale:.2g}% of its sizes and times, which "
            "overstates latency and understates queues; more effort raises that"
        )
    return found
