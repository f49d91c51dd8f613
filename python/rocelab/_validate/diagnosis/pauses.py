"""Pauses that spread: storms, their victims, and deadlock."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from ..._describe import duration
from ..._findings import Finding
from ..._views.hot_spots import bottlenecks, port_rows
from ..run import Run
from ..wording import several
from .evidence import Evidence, finding, under

DEEP = 0.5  # of the longest queue; shorter ones come of the bursts that follow a pause
VICTIM_SLOWDOWN = 1.5
VICTIM_PAUSED = 0.1  # of its time alone, at some port of its path


def _victims(run: Run, causes: NDArray[np.bool_]) -> tuple[list[int], NDArray[np.float64]]:
    """Slowed QPs that met pauses but none of the ports that caused them, and all QPs' slowdowns."""
    flows, hops = run.flows, run.case.survey.hops
    paused = np.zeros(len(flows["src"]))
    np.maximum.at(paused, hops["flow"], run.ports["paused_ns"][hops["row"]])
    _, end = run.result._span_ns()
    taken = np.where(np.isnan(flows["fct_ns"]), end - flows["start_ns"], flows["fct_ns"])
    # A job's QP also waits for its rank, so it is charged no more than the pauses.
    alone = np.maximum(flows["ideal_fct_ns"], 1)
    slowdown = np.where(flows["job"] < 0, taken, np.minimum(taken, alone + paused)) / alone
    hit = (paused >= VICTIM_PAUSED * alone) & (slowdown >= VICTIM_SLOWDOWN)
    hit &= np.isin(flows["priority"], run.result._columns("pauses")["priority"])
    hit[run.case.survey.flows_through(np.flatnonzero(causes))] = False
    victims = np.flatnonzero(hit)
    return victims[np.argsort(-slowdown[victims], kind="stable")].tolist(), slowdown


def storms(evidence: Evidence) -> Iterator[Finding]:
    for run in evidence.own:
        ports = run.ports
        stuck = ~ports["is_switch"] & (ports["pause_frames_sent"] > 0)
        if not stuck.any():
            continue
        rows = np.flatnonzero(stuck).tolist()
        held = ports["paused_ns"][ports["far_row"][rows]].max()
        victims, _ = _victims(run, stuck[ports["far_row"]])
        declared = run.result.summary.watchdog_storms
        yield finding(
            True,
            "pause-storm",
            [*map(run.port_name, rows), *(f"victim {run.qp_name(flow)}" for flow in victims[:20])],
            f"A pause storm. {run.node_name(rows[0]).capitalize()} stopped receiving, and kept its "
            f"link paused for {duration(held)}"
            + (" and on" if run.result.summary.status == "pause_storm" else "")
            + f". The pauses reached {several((ports['paused_ns'] > 0).sum(), 'port')}"
            + (f", and held up {several(len(victims), 'QP')} bound elsewhere." if victims else "."),
            "Mend or reset that NIC. "
            + (
                "The PFC watchdog did declare the storm."
                if declared
                else "A PFC watchdog with a shorter detection time than the storm would contain "
                "it: see switch.pfc.watchdog."
            ),
        )


def victims(evidence: Evidence) -> Iterator[Finding]:
    for run in evidence.steady:
        queues = run.ports["peak_queue_bytes"] * bottlenecks(run.ports)
        causes = queues > DEEP * queues.max()
        if not run.result.summary.pfc_pause_frames or not causes.any():
            continue
        found, slowdown = _victims(run, causes)
        if not found:
            continue
        root = run.port_name(int(queues.argmax()))
        yield finding(
            True,
            "victim-flow",
            map(run.qp_name, found),
            f"Victim flows. {under(run)}, pauses spread from {root}, and held up "
            f"{several(len(found), 'QP')} bound elsewhere. The worst took "
            f"{slowdown[found[0]]:.1f} times as long as it would alone.",
            "Cut the senders' rates before PFC acts, as `rocelab tune` does, or give the bursts "
            "a priority of their own.",
        )
        return


def deadlocks(evidence: Evidence) -> Iterator[Finding]:
    for run in evidence.own:
        if run.result.summary.deadlocks:
            rows = dict.fromkeys(port_rows(run.ports, run.result._columns("deadlocks")).tolist())
            yield finding(
                True,
                "deadlock",
                map(run.port_name, rows),
                f"A PFC deadlock. {under(run)}, each of these ports came to wait for the next.",
                'Route so that no cycle forms, or set switch.pfc.watchdog.action = "drop".',
            )
            return
