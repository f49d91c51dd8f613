"""Takes a fabric through the four phases."""

from collections.abc import Mapping
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, Literal

from rocelab import _core
from rocelab._base import quantities as q
from rocelab._base.files import StrPath, at_place
from rocelab._base.quantities import Quantity
from rocelab._base.warnings import left_out
from rocelab._core import InputError
from rocelab._formats.site.read import read_site
from rocelab._run.simulate import checked_seed
from rocelab._spec.fabric import CustomFabric, FabricFile
from rocelab._spec.scenario import Scenario

from ..cases.case import Case
from ..cases.runner import Runner, running
from ..check.check import check_job
from ..check.site.scenario import with_scenario
from ..findings import Finding
from ..tune.own_knobs import runs_own
from . import timeouts
from .against_ideal import with_ideal
from .buffers import measure_buffers
from .diagnosis.causes import miscabling
from .diagnosis.diagnose import diagnose
from .diagnosis.evidence import Evidence
from .events import events_of
from .grades import Assessment, assess
from .link_failure import LinkFailure, fail_a_link
from .paths import measure_paths
from .places import Places
from .retuning import Retuning, Signed, held_to_sign_off, tune_for
from .run import Run, run_all
from .sign_off import sign_off
from .site import CheckedSite, scenario_at
from .stress import design_case, stress
from .thresholds import Thresholds, read_thresholds
from .validation import Validation
from .wording import several
from .workloads import Workloads

LONGEST_SECONDS = 365 * 86400
MOST_BURST_SENDERS = 100_000
MOST_BURST_BYTES = 10**10


def validate(
    scenario: Scenario | StrPath,
    *,
    thresholds: Mapping[str, Any] | StrPath | None = None,
    duration: Quantity = "4h",
    burst_senders: int | None = None,
    burst_size: Quantity | None = None,
    tuning: bool = True,
    seed: int = 1,
    effort: float = 1,
    workers: int | None = None,
    progress: bool = True,
    client: Any = None,
    solver: Literal["auto"] | None = None,
) -> Validation:
    """Measures a baseline, stresses the fabric, tunes it, and signs off `duration` of training.

    The scenario's traffic is the design load. A site's folder may take the scenario's place, and
    then gets a stand-in job. `thresholds` changes limits, as a mapping or a TOML file.
    `effort` multiplies the work. One seed gives one answer, on any number of local `workers` or
    on a Dask `client`. With `solver="auto"`, a job that is too large for packets is signed off
    on the auto solver.
    """
    scenario = scenario_at(scenario)
    limits = read_thresholds(thresholds)
    seconds = _within("duration", duration, q.time, 1e-3, LONGEST_SECONDS, "1ms to 8760h")
    if burst_senders is not None:
        q.count("burst_senders", burst_senders, 1, MOST_BURST_SENDERS)
    if burst_size is not None:
        burst_size = _within("burst_size", burst_size, q.size, 1, MOST_BURST_BYTES, "1B to 10GB")
    inputs = [] if isinstance(thresholds, Mapping | None) else [Path(thresholds)]
    given = Case(scenario, checked_seed(seed))
    if scenario.nic and scenario.nic.controller and runs_own(given):
        raise InputError(
            "validate judges rate control as DCQCN and the other built-in controllers show it, so "
            "it does not take one of your own; use compare or tune"
        )
    with running(effort, workers, progress, client, solver) as runner:
        phases = _Phases(runner, given, limits, seconds, burst_senders, burst_size)
        return phases.run(tuning, inputs)


def _within(name: str, given: Quantity, read: Any, low: float, high: float, span: str) -> float:
    if not low <= (value := float(read(name, given))) <= high:
        raise _core.InputError(f"{name} is {given!r}, but must be from {span}")
    return value


class _Phases:
    def __init__(
        self,
        runner: Runner,
        given: Case,
        limits: Thresholds,
        duration: float,
        burst_senders: int | None,
        burst_bytes: float | None,
    ) -> None:
        self.runner, self.given, self.limits, self.duration = runner, given, limits, duration
        if given.mixes_transports:
            with at_place(given.scenario._source):
                raise _core.InputError(
                    "nic.uet.priorities mixes RoCE and UET, which are graded by different "
                    "measures; validate each one's traffic in a scenario of its own"
                )
        self.failure: LinkFailure | None = None
        self.workloads = Workloads.of(given, burst_senders, burst_bytes)
        loaded = given if given.survey.packet_hops else self.workloads.job
        self.check = check_job(job := loaded.job(), given.seed)
        self.site = None
        if job.site:
            files = read_site(job.site, job.asic_name)
            self.check = with_scenario(files, self.check, job.runs_roce)
            self.site = CheckedSite(files, self.check)
        self.warnings = list(self.check.warnings)
        self.faults = events_of(given, duration, self.warnings)
        if (burst_senders or 0) > (fewer := self.workloads.burst_senders):
            self.warnings.append(f"burst_senders is {burst_senders}, but there are only {fewer}")
        if left_out := self.workloads.layout.hosts_left_out:
            self.warnings.append(
                f"test traffic leaves out {several(left_out, 'host')} that the rest cannot reach"
            )
        if given.scenario.injected_cnps:
            self.warnings.append("injected_cnps is left out, since it tests a NIC and not a fabric")
        if given.scenario.stop is not None and not self.workloads.has_stand_in:
            self.warnings.append("stop has no effect, since the job is signed off for its duration")

    def sign(
        self, step: str, workloads: Workloads, design: Run, failure: LinkFailure | None
    ) -> Signed:
        beside = None if workloads.design is workloads.job else with_ideal(self.runner, design)
        judge = partial(assess, beside=beside, thresholds=self.limits, failure=failure)
        signed = sign_off(
            self.runner,
            step,
            workloads.job,
            design,
            self.duration,
            self.faults,
            lambda so_far: judge(so_far).is_clearly_healthy,
        )
        return signed, judge(signed)

    def sign_tuned(self, changes: dict[str, Any]) -> Signed:
        tuned = self.workloads.changed(changes)
        self.runner.step("Sign-off, tuned: the design load")
        (design,) = run_all(
            self.runner, "the design load", [design_case(tuned, self.runner.effort)]
        )
        failure = None
        if self.failure and design.is_uet:  # its recovery is graded
            name, case = self.failure.intact.name, self.failure.intact.case.changed(changes)
            failure = fail_a_link(self.runner, run_all(self.runner, name, [case]))
        return self.sign("Sign-off, tuned", tuned, design, failure)

    def gaps(self) -> dict[str, str]:
        """What the check left open, and any more that the runs left out."""
        said = "; ".join(self.check.not_checked.values())
        more = [gap for gap in left_out(self.warnings) if gap not in said]
        return self.check.not_checked | ({"runs": "; ".join(more)} if more else {})

    def findings(self, evidence: Evidence, assessment: Assessment) -> list[Finding]:
        places, fabric = Places(evidence.design), self.given.scenario.fabric
        if self.site:
            found = diagnose(evidence, assessment, self.check.findings, places)
            return [each for each in found if not self.site.is_guess(each)]
        causes = miscabling(places) if isinstance(fabric, CustomFabric | FabricFile) else []
        return diagnose(evidence, assessment, causes, places) + [
            Finding("warning", topic, ["the scenario"], reason, "test this on the hardware")
            for topic, reason in self.gaps().items()
        ]

    def run(self, tuning: bool, inputs: list[Path]) -> Validation:
        runner, workloads = self.runner, self.workloads
        path_run, paths = measure_paths(runner, workloads.layout)
        buffers = measure_buffers(runner, workloads.layout, path_run.case.survey.round_trip)

        marking_limit, _ = self.limits.band("ecn_marking_ratio")
        tests = stress(runner, workloads, marking_limit)
        design, *others = (test.full for test in tests)
        failure = self.failure = fail_a_link(runner, [design, *others])
        if unused := self.limits.unused(design.is_uet, design.has_pfc):
            fabric = "UET, whose own are in [uet]" if design.is_uet else "RoCE"
            self.warnings.append(f"these thresholds do not apply to {fabric}: {', '.join(unused)}")

        retuning = tune_for(runner, workloads) if tuning else Retuning("tuning was turned off")
        signed, assessment = before = self.sign("Sign-off", workloads, design, failure)
        retuning = held_to_sign_off(retuning, before, self.sign_tuned)

        runner.step("Diagnosis")
        evidence = Evidence(self.check, path_run, buffers, design, others, failure, signed)
        for run in evidence.own:
            self.warnings += run.result.warnings
        self.warnings += signed.warnings
        self.warnings += retuning.tuning.warnings if retuning.tuning else []
        if design.case.has_gpu and design.result.summary.status == "stop_time":
            self.warnings.append(
                "stop cuts the traffic short, and so also what a fault costs it; leave stop out"
            )
        phases: dict[str, Any] = {
            "ack_timeout": timeouts.record(design.case),
            "baseline": {
                **paths,
                **buffers.record(),
                "check": {"status": self.check.status, **asdict(self.check)},
            },
            "stress": {
                "burst": {"senders": workloads.burst_senders, "size_bytes": workloads.burst_bytes},
                "marking_limit": marking_limit,
                "tests": [test.record(marking_limit) for test in tests],
                "link_failure": failure.record() if failure else None,
            },
            "tuning": retuning.record(),
            "sign_off": {
                "job": "stand-in" if workloads.has_stand_in else "scenario",
                "criteria": assessment.criteria,
                **signed.record(),
            },
        }
        phases["transport"] = {"name": "uet" if design.is_uet else "roce", "pfc": design.has_pfc}
        method = {"seed": self.given.seed, "effort": runner.effort}
        findings = self.findings(evidence, assessment)
        phases["not_checked"] = self.gaps() if self.site else {}
        return Validation(
            self.given.scenario,
            design,
            assessment,
            findings,
            retuning,
            method | phases,
            self.warnings,
            inputs,
            self.site,
        )
