"""Samples of a training job, extrapolated to its whole length."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rocelab._run.tables import Columns
from rocelab._spec.faults import Fault

from ..cases.case import Case, iterations_of
from ..cases.intervals import CONFIDENCE
from ..cases.runner import Runner
from ..cases.shortening import shortened
from ..cases.survey import Survey
from .against_ideal import with_ideal
from .events import Event, run_events
from .measures import Estimate, estimate, estimates, finished, frames_sent, seconds
from .run import Run, run_all
from .sample import LEAST_ITERATIONS, caveats, is_uniform, sample_of

RUNS = 4
FEW_ITERATIONS = 20
HOPS = 200e6
HOPS_FOR_THE_SPOT_CHECK = 30e6
OF_A_STEP = ("step_time_ns", "tokens_per_s", "mfu", "fabric_loss_ns")


@dataclass(frozen=True)
class SignOff:
    """The fluid solver drops nothing, so beside it a `spot_check` on packets gives the drops."""

    duration: float
    samples: list[Run]
    spot_check: Run | None
    events: list[Event]
    warnings: list[str]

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

    @cached_property
    def links(self) -> Columns:
        """The surveyed ports, with their errors over the whole duration."""
        case = self.samples[0].case
        return Survey(case.job(), case.seed, self.duration).ports

    def link_losses(self, run: Run) -> NDArray[np.float64]:
        """For each port, over the whole duration. They may be far too rare to sample."""
        sent = run.ports["tx_data_packets"] * self.duration / seconds(run.result)
        return np.asarray(sent * self.links["frame_loss_ratio"])

    def _resent(self, run: Run) -> float:
        """The share of packets, as sampled or as the links' losses imply, whichever is more."""
        nic, summary = run.case.settings.nic(), run.result.summary
        in_flight = run.case.survey.round_trip * np.median(run.ports["speed_bps"]) / 8 / nic.mtu
        each = 1 if run.is_uet or nic.recovery == "selective-repeat" else max(in_flight, 1)
        packets = max(summary.data_packets * self.duration / seconds(run.result), 1)
        implied = min(each * self.link_losses(run).sum() / packets, 1)
        return float(max(summary.retransmission_ratio, implied))

    @property
    def counts_stalls(self) -> bool:
        return self.samples[0].case.has_gpu and not self.samples[0].is_uet

    @cached_property
    def most_stalled(self) -> float:
        """Seconds that links' losses may cost in timeouts, over the whole duration.

        A later packet shows any loss but that of a message's last packet or its clear-to-send.
        """
        case = self.samples[0].case
        flows = case.survey.flows
        unnoticed = min(2 * flows["messages"].sum() / max(flows["packets"].sum(), 1), 1)
        lost = fmean(self.link_losses(run).sum() for run in self.samples)
        return float(min(lost * unnoticed * case.settings.nic().timeout, self.duration))

    @property
    def start_counted_once(self) -> bool:
        scenario = self.samples[0].case.scenario
        return is_uniform(scenario) and iterations_of(scenario) >= LEAST_ITERATIONS

    def _pause_frames(self, run: Run) -> float:
        """Over the whole duration. Only at first does every QP start at line rate."""
        frames, first = run.result.summary.pfc_pause_frames, run.result._columns("iterations")
        log = run.result._columns("pauses")
        if not (self.start_counted_once and log["paused"].any() and finished(run.result)):
            return float(frames * self.duration / seconds(run.result))
        warm = (first["start_ns"] + first["time_ns"])[first["iteration"] == 0].max()
        start, end = run.result._span_ns()
        later = (log["time_ns"][log["paused"]] > warm).mean()
        repeats = (1e9 * self.duration - (warm - start)) / max(end - warm, 1)
        return float(frames * (1 - later + later * max(repeats, 1)))

    @cached_property
    def measures(self) -> dict[str, Estimate]:
        found = estimates(self.samples)
        found["retransmission_ratio"] = estimate([self._resent(run) for run in self.samples])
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
        if self.counts_stalls and self.most_stalled:
            share = found["gpu_utilisation"]
            low = (share.low or 0) * (1 - self.most_stalled / self.duration)
            found["gpu_utilisation"] = share._replace(low=low)
        for event in self.events:
            self._add(event, found)
        found["loss_ratio"] = found["lost_frames"].moved(times=1 / self.frames)
        return found

    def _add(self, event: Event, found: dict[str, Estimate]) -> None:
        pauses = event.added("pfc_pause_frames")
        more = {
            "lost_frames": event.added("drops") + event.added("link_losses"),
            "pause_frames_per_minute": 60 * pauses / self.duration,
            "pause_ratio": pauses / self.frames,
            "retransmission_ratio": event.added("retransmitted_packets") / self.frames,
        }
        if event.run.is_uet:
            more["timeout_ratio"] = event.added("timeouts") / self.frames
        for name, amount in more.items():
            found[name] = found[name].moved(amount)
        idle = event.added("duration_ns") / 1e9
        if not finished(event.run.result):
            idle = event.left
        working = max(1 - idle / self.duration, 0)
        found["gpu_utilisation"] = found["gpu_utilisation"].moved(times=working)

    def _step(self) -> dict[str, float | None] | None:
        """Of a model or a trace, as a mean over the samples, if they ran at full size."""
        summaries = [run.result.summary for run in self.samples]
        if self.samples[0].case.scale < 1 or not all(each.step_time_ns for each in summaries):
            return None
        columns = {name: [each[name] for each in summaries] for name in OF_A_STEP}
        return {name: None if None in own else fmean(own) for name, own in columns.items()}

    def record(self) -> dict[str, Any]:
        simulated = sum(seconds(run.result) for run in self.samples)
        on_packets = [self.spot_check] if self.spot_check else self.samples
        frames = sum(frames_sent(run.result) for run in on_packets)
        return {
            "duration_s": self.duration,
            "simulated_s": simulated,
            "extrapolated_share": max(1 - simulated / self.duration, 0),
            "solver": self.samples[0].case.solver,
            "iterations": iterations_of(self.samples[0].case.scenario),
            "step": self._step(),
            "start_counted_once": self.start_counted_once,
            "confidence": CONFIDENCE,
            "frames": self.frames,
            "frames_on_packets": frames,
            "packet_scale": on_packets[0].case.scale,
            # By the rule of three: what was never seen may still come this often.
            "unseen_ratio": -math.log(1 - CONFIDENCE) / max(frames, 1),
            "most_stalled_s": self.most_stalled if self.counts_stalls else None,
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
    runner: Runner,
    step: str,
    job: Case,
    design: Run,
    duration: float,
    faults: dict[int, Fault],
    is_clear: Callable[[SignOff], bool],
) -> SignOff:
    """`design` has one iteration, and takes the faults. A short sample will do if it `is_clear`."""
    is_design = design.result.summary.gpu_utilisation is not None
    in_all = duration / (seconds(design.result) / design.case.scale) if is_design else math.inf
    budget = HOPS * runner.effort / RUNS
    sample = sample_of(job, budget, runner.effort, min(in_all, 1e9), runner.uses_auto)

    def run(case: Case, first: list[Case]) -> list[Run]:
        iterations = iterations_of(case.scenario)
        runner.step(f"{step}: {RUNS} runs of {iterations} iterations on the {case.solver} solver")
        cases = [case.but(seed=(job.seed + n) % 2**64) for n in range(RUNS)]
        return run_all(runner, "the training job", first + cases)

    hops = HOPS_FOR_THE_SPOT_CHECK * runner.effort
    is_coarse = sample.solver != "packet"
    spot = [shortened(job, hops).within(hops, LEAST_ITERATIONS)] if is_coarse else []
    few = max(round(FEW_ITERATIONS * runner.effort), LEAST_ITERATIONS)
    is_long = is_coarse and is_uniform(job.scenario) and iterations_of(sample.scenario) > 4 * few
    runs = run(sample.repeated(few) if is_long else sample, spot)
    runs[0] = with_ideal(runner, runs[0])
    if faults:
        runner.step(f"{step}: the scenario's faults", len(faults))
    events = run_events(runner, design, faults, duration)
    found = SignOff(duration, runs[-RUNS:], runs[0] if spot else None, events, caveats(job, sample))
    return replace(found, samples=run(sample, [])) if is_long and not is_clear(found) else found
