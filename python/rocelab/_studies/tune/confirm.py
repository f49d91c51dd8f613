"""Holds the best of the screened settings to the packet solver."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean

from ..cases.runner import Runner
from .figures import FEW, Figures
from .space import Changes
from .trials import Workload, could_gain, score, try_out

CONFIRMED_IN_TURN = 2
MOST_SLOWDOWN = 1.05
MOST_SLOWDOWN_OF_A_GUARD = 1.10
MOST_SLOWDOWN_FOR_NO_PAUSES = 1.25
LEAST_GAIN = 0.02  # of the score; less is not worth a change to a fabric


@dataclass
class Outcome:
    """`changes` is empty if no settings passed, and `after` is then `before`."""

    before: list[Figures]
    after: list[Figures]
    changes: Changes = field(default_factory=dict)
    rejected: list[str] = field(default_factory=list)


def ranked(
    runner: Runner, workloads: Sequence[Workload], finalists: list[Changes], seeds: Sequence[int]
) -> list[Changes]:
    """The fluid solver may miss pauses near the threshold, so its order is not the last word.

    Loads that cannot gain are left to the confirmation, which looks for harm to them.
    """
    runner.step(
        f"Tuning: ranking the best {len(finalists)} on the packet solver", len(finalists) + 1
    )
    (before,) = try_out(runner, workloads, [{}], seeds)
    kept = [n for n, each in enumerate(workloads) if could_gain(runner, each, finalists, seeds)]
    if not all(workloads[n].is_guard for n in kept):
        workloads, before = [workloads[n] for n in kept], [before[n] for n in kept]
    others = [try_out(runner, workloads, [each], seeds)[0] for each in finalists]
    scores = [
        (objection(workloads, figures, before) is not None, score(workloads, figures, before))
        for figures in others
    ]
    return [finalists[index] for index in sorted(range(len(finalists)), key=scores.__getitem__)]


def _allowed(is_guard: bool, after: Figures, before: Figures) -> float:
    """PFC alone keeps a link full, so no rate control that ends its pauses can match it."""
    if not is_guard:
        return MOST_SLOWDOWN
    ends_pauses = before.pfc_pause_frames > max(10 * after.pfc_pause_frames, FEW)
    return MOST_SLOWDOWN_FOR_NO_PAUSES if ends_pauses else MOST_SLOWDOWN_OF_A_GUARD


def harm(
    workloads: Sequence[Workload], figures: Sequence[Figures], baseline: Sequence[Figures]
) -> str | None:
    each = list(zip(workloads, figures, baseline, strict=True))
    for (name, _, _, is_guard), after, before in each:
        if (slowdown := after.slowdown(before)) > _allowed(is_guard, after, before):
            return f"starved throughput ({name}: {slowdown - 1:.0%} longer)"
        if after.completed < before.completed:
            return f"left traffic unfinished ({name})"
        if after.drops_more(before):
            return f"dropped more ({name}: {after.drops:,.0f} frames for {before.drops:,.0f})"
        if (now := after.pfc_pause_frames) > (was := before.pfc_pause_frames) + FEW:
            return f"paused more ({name}: {now:,.0f} frames for {was:,.0f})"
    return None


def objection(
    workloads: Sequence[Workload], figures: Sequence[Figures], baseline: Sequence[Figures]
) -> str | None:
    if reason := harm(workloads, figures, baseline):
        return reason
    each = zip(workloads, figures, baseline, strict=True)
    aims = [after.score(before) for workload, after, before in each if not workload.is_guard]
    return "gained next to nothing" if fmean(aims) > -LEAST_GAIN else None


def confirm(
    runner: Runner, workloads: Sequence[Workload], best_first: list[Changes], seeds: Sequence[int]
) -> Outcome:
    runner.step("Tuning: confirming on fresh seeds", 2)
    (before,) = try_out(runner, workloads, [{}], seeds)
    rejected: list[str] = []
    for changes in best_first[:CONFIRMED_IN_TURN]:
        (after,) = try_out(runner, workloads, [changes], seeds)
        if not (reason := objection(workloads, after, before)):
            return Outcome(before, after, changes, rejected)
        rejected.append(reason)
    return Outcome(before, before, rejected=rejected)
