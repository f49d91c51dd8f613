"""Samples of a training job, extrapolated to its whole length."""

import math
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any

from .._spec.faults import Fault
from .._spec.scenario import Sampling, Scenario
from .._study.case import Case, iterations_of, jobs_of
from .._study.runner import Runner
from .events import Event, run_events
from .measures import CONFIDENCE, Estimate, estimate, estimates, finished, frames_sent, seconds
from .run import Run, run_all

RUNS = 4
HOPS = 200e6
HOPS_FOR_THE_SPOT_CHECK = 30e6
LEAST_ITERATIONS = 3
MOST_ITERATIONS = {"packet": 25, "fluid": 250}


def _has_only_jobs(scenario: Scenario) -> bool:
    return len(jobs_of(scenario)) == len(scenario.traffic or ())


def _sample(job: Case, effort: float, iterations_in_all: float) -> Case:
    """On packets if enough iterations fit the budget, or the fluid solver refuses it."""
    once = job.repeated(1).having(sampling=Sampling(samples=0))
    budget = HOPS * effort / RUNS
    if LEAST_ITERATIONS * once.cost > budget and once.suits_fluid:
        once = once.but(solver="fluid")
    most = min(MOST_ITERATIONS[once.solver] * effort, budget / max(once.cost, 1))
    count = max(int(most), LEAST_ITERATIONS)
    count = min(count, max(math.ceil(iterations_in_all), 1))
    if not _has_only_jobs(job.scenario):
        count = min(count, iterations_of(job.scenario))  # more would outlast the other traffic
    return job.repeated(count).having(sampling=Sampling(samples=0)).but(solver=once.solver)


@dataclass(frozen=True)
class SignOff:
    """The fluid solver drops nothing, so beside it a `spot_check` on packets gives the drops."""

    duration: float
    samples: list[Run]
    spot_check: Run | None
    events: list[Event]

    @property
    def finishes(self) -> bool:
        runs = [*self.samples, *(event.run for event in self.events)]
        return all(finished(run.result) for run in runs)

    @cached_property
    def frames(self) -> float:
        """That hosts send over the whole duration."""
        rates = (frames_sent(run.result) / seconds(run.result) for run in self.samples)
        return max(fmean(rates) * self.duration, 1)

    @property
    def iteration_seconds(self) -> float:
        return fmean(seconds(run.result) / iterations_of(run.case.scenario) for run in self.samples)

    def link_losses(self, run: Run) -> Any:
        """For each port, over the whole duration. They are far too rare to count in a sample."""
        sent = run.ports["tx_data_packets"] * self.duration / seconds(run.result)
        return sent * run.ports["frame_loss_ratio"]

    @property
    def start_counted_once(self) -> bool:
        """Other traffic beside the jobs is taken to come again with each sample."""
        scenario = self.samples[0].case.scenario
        return _has_only_jobs(scenario) and iterations_of(scenario) >= LEAST_ITERATIONS

    def _pause_frames(self, run: Run) -> float:
        """Over the whole duration. Only at first does every QP start at line rate."""
        frames, first = run.result.summary.pfc_pause_frames, run.result._columns("iterations")
        log = run.result._columns("pauses")
        if not (
            self.start_counted_once and frames and log["paused"].any() and finished(run.result)
        ):
            return float(frames * self.duration / seconds(run.result))
        warm = (first["start_ns"] + first["time_ns"])[first["iteration"] == 0].max()
        start, end = run.result._span_ns()
        later = (log["time_ns"][log["paused"]] > warm).mean()
        repeats = (1e9 * self.duration - (warm - start)) / max(end - warm, 1)
        return float(frames * (1 - later + later * max(repeats, 1)))

    @cached_property
    def measures(self) -> dict[str, Estimate]:
        found = estimates([run.result for run in self.samples])
        pauses = [self._pause_frames(run) for run in self.samples]
        found["pause_frames_per_minute"] = estimate(pauses).moved(times=60 / self.duration)
        found["pause_ratio"] = estimate(pauses).moved(times=1 / self.frames)
        lost = [
            self.link_losses(run).sum()
            + run.result.summary.drops * self.duration / seconds(run.result)
            for run in self.samples
        ]
        found["lost_frames"] = estimate([float(each) for each in lost])
        if self.spot_check:
            spot = self.spot_check.result
            dropped = spot.summary.drops / max(frames_sent(spot), 1)
            found["lost_frames"] = found["lost_frames"].moved(dropped * self.frames)
        for event in self.events:
            self._add(event, found)
        return found

    def _add(self, event: Event, found: dict[str, Estimate]) -> None:
        pauses = event.added("pfc_pause_frames")
        more = {
            "lost_frames": event.added("drops") + event.added("link_losses"),
            "pause_frames_per_minute": 60 * pauses / self.duration,
            "pause_ratio": pauses / self.frames,
            "retransmission_ratio": event.added("retransmitted_packets") / self.frames,
        }
        for name, amount in more.items():
            found[name] = found[name].moved(amount)
        idle = event.added("duration_ns") / 1e9
        if not finished(event.run.result):
            idle = self.duration - event.start
        working = max(1 - idle / self.duration, 0)
        found["gpu_utilisation"] = found["gpu_utilisation"].moved(times=working)

    def record(self) -> dict[str, Any]:
        simulated = sum(seconds(run.result) for run in self.samples)
        on_packets = [self.spot_check] if self.spot_check else self.samples
        frames = sum(frames_sent(run.result) for run in on_packets)
        return {
            "duration_s": self.duration,
            "simulated_s": simulated,
            "extrapolated_share": max(1 - simulated / self.duration, 0),
            "solver": self.samples[0].case.solver,
            "start_counted_once": self.start_counted_once,
            "confidence": CONFIDENCE,
            "frames": self.frames,
            "frames_on_packets": frames,
            "packet_scale": on_packets[0].case.scale,
            # By the rule of three: what was never seen may still come this often.
            "unseen_ratio": -math.log(1 - CONFIDENCE) / max(frames, 1),
            "runs": [
                {
                    "seed": run.case.seed,
                    "status": run.result.summary.status,
                    "iteration_ns": _iteration_times(run),
                }
                for run in self.samples
            ],
            "events": [event.record() for event in self.events],
        }


def _iteration_times(run: Run) -> list[float]:
    """Of the job that has the lowest GPU utilisation."""
    jobs, table = run.result._columns("jobs"), run.result._columns("iterations")
    shares = [share if share > 0 else math.inf for share in jobs["gpu_utilisation"].tolist()]
    return list(table["time_ns"][table["job"] == shares.index(min(shares))].tolist())


def sign_off(
    runner: Runner, step: str, job: Case, design: Run, duration: float, faults: dict[int, Fault]
) -> SignOff:
    """`design` has one iteration, and takes the faults."""
    is_design = design.result.summary.gpu_utilisation is not None
    in_all = duration / (seconds(design.result) / design.case.scale) if is_design else math.inf
    sample = _sample(job, runner.effort, min(in_all, 1e9))
    iterations = iterations_of(sample.scenario)
    runner.step(f"{step}: {RUNS} runs of {iterations} iterations on the {sample.solver} solver")
    cases = [sample.but(seed=(job.seed + n) % 2**64) for n in range(RUNS)]
    if sample.solver == "fluid":
        cases.insert(0, job.within(HOPS_FOR_THE_SPOT_CHECK * runner.effort, LEAST_ITERATIONS))
    runs = run_all(runner, "the training job", cases)
    spot_check = runs[0] if sample.solver == "fluid" else None
    if faults:
        runner.step(f"{step}: the scenario's faults")
    return SignOff(duration, runs[-RUNS:], spot_check, run_events(runner, design, faults))
