"""Screens, ranks and confirms, each on seeds of its own."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any, Literal

from rocelab._base.files import at_place
from rocelab._base.warnings import INCOMPLETE
from rocelab._core import InputError, NoControl
from rocelab._formats.scenario import require_scenario
from rocelab._run.simulate import checked_seed
from rocelab._spec.scenario import Scenario

from ..cases.case import Case
from ..cases.faults import is_state, settled
from ..cases.layout import Layout
from ..cases.runner import Runner, running
from ..cases.shortening import shortened
from .confirm import Outcome, confirm, ranked
from .full_size import FullSize, at_full_size
from .knobs import dcqcn_kind, knobs_of
from .limits import Bounds, Limits, Reader
from .own_knobs import hears_cnps, own_knobs, runs_own
from .remedy import Remedy, remedy, still_pauses
from .schedule import Schedule
from .screen import screen
from .space import Space, tunes_ecn
from .trials import Workload
from .tuning import Tuning
from .uet_space import UetLimits, UetSpace

HOPS_FOR_A_RUN = 15e6
PYTHON_SLOWDOWN = 30
MOST_ITERATIONS = 3  # enough for rates that were cut in one to tell on the next
LATE_CNP_SECONDS = 5e-6
LONG_FLOW_SECONDS = 2e-3
UET_LONG_FLOW_SECONDS = 400e-6  # its windows settle in a few round trips
UET_BURST = (16, 25e-6)  # senders, and seconds at line rate
SHORTENED = (
    "tuning ran the model with fewer layers and micro-batches, so a whole step gains less than "
    "its figures say; `rocelab compare` gives the gain"
)


def tune(
    scenario: Scenario,
    *,
    seed: int = 1,
    effort: float = 1,
    workers: int | None = None,
    progress: bool = True,
    only: Literal["switches", "nics"] | None = None,
    cautious: bool = False,
    bounds: Bounds | None = None,
    allow: Iterable[str] = (),
    client: Any = None,
    solver: Literal["auto"] | None = None,
) -> Tuning:
    """Searches ECN and DCQCN settings under which the traffic ends soon and without pauses.

    For a controller of your own, it searches those of its parameters that declare a range.

    It keeps the present ones unless others do better on the packet solver, on fresh seeds, and
    starve no other load. `effort` multiplies the work. One seed gives one answer, on any
    number of local `workers` or on a Dask `client`.

    Under UET it searches the control, the spraying, NSCC's target and gains, and the queues.

    `cautious` keeps each setting within a factor of 2 of its present value. `bounds` are such as
    `{"ecn.kmax": ("1MB", None)}`. `allow` adds "alpha" or "fast_cnp" to the search.

    With `solver="auto"`, settings that were found on smaller traffic are always confirmed at full
    size, on the auto solver.
    """
    require_scenario(scenario)
    given = Case(scenario, checked_seed(seed))
    limits = Limits.read(only, cautious, allow)
    if given.uet and not why_not(given):
        limits = UetLimits.of(limits, bounds or {})
        with running(effort, workers, progress, client, solver) as runner:
            return search(runner, given, HOPS_FOR_A_RUN * effort, limits=limits, at_full=True)
    if reason := why_not(given) or _why_not_within(given, limits):
        with at_place(scenario._source):
            raise InputError(reason)
    knobs = _readers_of_knobs(given)
    limits = limits.bounded(bounds or {}, knobs)
    if not knobs and not tunes_ecn(given, limits):
        raise InputError("none of the controller's parameters has a range, so none can be tuned")
    hops = HOPS_FOR_A_RUN / (PYTHON_SLOWDOWN if given.job().runs_python else 1)
    with running(effort, workers, progress, client, solver) as runner:
        return search(runner, given, hops * effort, limits=limits, at_full=True)


def _readers_of_knobs(given: Case) -> dict[str, Reader]:
    if kind := dcqcn_kind(given.settings.nic().cc):
        return {f"dcqcn.{knob.name}": partial(kind._value, knob.name) for knob in knobs_of(kind, 1)}
    return {knob.name: knob.parameter.bound for knob in own_knobs(given)}


def _why_not_within(given: Case, limits: Limits) -> str | None:
    if not hears_cnps(given):
        if "fast_cnp" in limits.allow:
            return "the controller hears no CNPs, so Fast CNP would do nothing"
        return None
    has_dcqcn, marks = (
        not isinstance(given.settings.nic().cc, NoControl),
        given.settings.switch().ecn,
    )
    if not has_dcqcn and limits.only == "switches":
        return "the NICs run no congestion control, so tuning only the switches would do nothing"
    if not marks.enabled and limits.only == "nics":
        return "the switches mark nothing, so tuning only the NICs would do nothing"
    if limits.cautious and not (has_dcqcn and marks.enabled):
        return "ECN or DCQCN is off, so a cautious search has no present values to stay near"
    return None


def why_not(given: Case) -> str | None:
    if not dcqcn_kind(given.settings.nic().cc) and not runs_own(given):
        return "only DCQCN is tuned, and nic.cc is another controller"
    if not given.survey.packet_hops:
        if given.has_gpu and given.scenario.traffic:
            return "the traffic stays inside servers, where no ECN or DCQCN setting acts on it"
        return "traffic is missing, so there is nothing to tune for"
    if given.mixes_transports:
        return "nic.uet.priorities mixes RoCE and UET, but one transport is tuned at a time"
    ports = given.survey.ports
    if not (ports["is_switch"] & ~ports["inside_server"]).any():
        return "the fabric has no switch to tune"
    return None


def search(
    runner: Runner,
    given: Case,
    hops: float,
    beside: Sequence[Workload] = (),
    *,
    limits: Limits | None = None,
    at_full: bool = False,
) -> Tuning:
    """No run of the search takes more than `hops`. The settings must also suit those `beside`.

    With `at_full`, settings that were found on smaller traffic are tried on the real one.
    """
    layout = Layout(settled(given))
    space = (UetSpace if given.uet else Space)(layout, limits)
    short = shortened(layout.case, hops)
    design = short.within(hops, MOST_ITERATIONS)
    aims = [Workload("design load", design), *beside]
    heavy = Workload("200% load", design.but(load=2), 0.25, is_guard=True)
    everything = [*aims, heavy, *_guards(layout, design)]
    solver = "fluid" if design.suits_fluid else "packet"
    quick = [each._replace(case=each.case.but(solver=solver)) for each in aims]
    # Smaller messages are no fewer, and millions of them cost the fluid solver as much as packets.
    quick = [each for each in quick if solver == "packet" or each.case.cost <= hops / 2] or quick
    quick += _guards(layout, quick[0].case)

    plan = Schedule.within(hops, runner.effort, quick, everything, given.seed)
    screened = screen(runner, space, quick, plan.screening_seeds, plan.generations)
    best_first = ranked(runner, everything, screened[: plan.finalists], plan.ranking_seeds)
    outcome = confirm(runner, everything, best_first, plan.confirming_seeds)
    full = None
    if at_full and outcome.changes and (design.scale < 1 or short is not layout.case):
        full = at_full_size(runner, layout.case, outcome.changes, hops, MOST_ITERATIONS)
        if full.objection:
            outcome = Outcome(
                outcome.before, outcome.before, {}, [*outcome.rejected, full.objection]
            )
    cure = None if given.uet else remedy(runner, layout, space.limits, everything, outcome)
    method = {
        "screening_solver": solver,
        "screened": len(screened),
        "scale": design.scale,
        **asdict(plan),
        "limits": space.limits.record(),
    }
    names = [workload.name for workload in everything]
    caveats = _caveats(given, design, outcome, cure, full)
    caveats += space.notes if isinstance(space, UetSpace) else []
    caveats += [SHORTENED] * (short is not layout.case and not (full and full.case.scale == 1))
    return Tuning(given.scenario, space, names, outcome, method, caveats, full, cure)


def _uet_guards(layout: Layout) -> Iterator[Workload]:
    """Windows and queues that suit a permutation can ruin an incast, and the other way round."""
    senders, seconds = UET_BURST
    yield Workload("wide burst", layout.burst(senders, layout.bytes_in(seconds)), 0.25, True)
    long_flows = layout.burst(2, layout.bytes_in(UET_LONG_FLOW_SECONDS))
    yield Workload("two long flows", long_flows, 0.25, is_guard=True)


def _guards(layout: Layout, design: Case) -> Iterator[Workload]:
    yield Workload("50% load", design.but(load=0.5), 0.25, is_guard=True)
    if design.uet:
        yield from _uet_guards(layout)
        return
    nic, ecn = design.settings.nic(), design.settings.switch().ecn
    if hears_cnps(design) and not design.scenario.ns3_config and not ecn.fast_cnp:
        # PFC sets in abruptly, and real NICs answer later than the model's. This keeps a margin.
        late = design.changed({"nic.cnp_delay": nic.cnp_delay + LATE_CNP_SECONDS})
        yield Workload("late CNPs", late, 0.5, is_guard=True)
    # Cuts that suit a wide incast can leave a mild collision far under the link's rate.
    long_flows = layout.burst(2, layout.bytes_in(LONG_FLOW_SECONDS)).but(solver=design.solver)
    yield Workload("two long flows", long_flows, 0.25, is_guard=True)


def _caveats(
    given: Case, design: Case, outcome: Outcome, cure: Remedy | None, full: FullSize | None
) -> list[str]:
    caveats = []
    if given.has_gpu:
        caveats += [text for text in given.settings.core.warnings() if text.startswith(INCOMPLETE)]
    if outcome.after[0].completed < 1:
        caveats.append(
            "in tuning, the traffic did not finish, so its times are extrapolated from its pace; "
            "`rocelab run` says why"
        )
    if given.uet:
        if outcome.after[0].drops and not given.settings.switch().trimming:
            caveats.append("the traffic still drops, and switch.trimming is not searched; try it")
    elif cure:
        caveats.append(cure.text())
    elif still_pauses(outcome.before[0], outcome.after[0]) and not hears_cnps(given):
        caveats.append("tuning left the traffic pausing")
    elif still_pauses(outcome.before[0], outcome.after[0]):
        caveats.append(
            "tuning left the traffic pausing; a wide burst can fill the buffer before any CNP is "
            "back, and then needs switch.ecn.fast_cnp, more buffer or fewer senders"
        )
    elif full and outcome.changes and still_pauses(full.before, full.after):
        caveats.append(f"the traffic still pauses at {full.name}; more effort tunes it nearer that")
    if full and full.case.scale < 1:
        caveats.append(
            f"the full size is over the budget of both solvers, so the settings were tried at "
            f"{full.name}; more effort raises that"
        )
    if design.scale < 1:
        caveats.append(
            f"tuning ran the traffic at {100 * design.scale:.2g}% of its sizes and times; "
            "more effort raises that"
        )
    if outcome.changes.get("switch.ecn.fast_cnp") and not given.settings.switch().ecn.fast_cnp:
        caveats.append(
            "the settings need Fast CNP, which SONiC's tables cannot turn on; apply none of them "
            "until the switches send CNPs"
        )
    if not all(map(is_state, given.scenario.faults or ())):
        caveats.append("tuning left out the faults that come or go")
    if given.scenario.injected_cnps:
        caveats.append("tuning left out the injected CNPs")
    return caveats
