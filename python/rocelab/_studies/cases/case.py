"""A run that is yet to be made, and ways to fit one into a budget of packet-hops."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from rocelab import _core
from rocelab._formats.scenario import READERS
from rocelab._spec.job import Job
from rocelab._spec.jobs import GraphJob, Ranks
from rocelab._spec.resolved import Resolved
from rocelab._spec.rows import rows_of
from rocelab._spec.scenario import Scenario
from rocelab._spec.site_plan import SitePlan
from rocelab._spec.traffic import Traffic

from .amended import amended
from .choices import pinned
from .ideal import idealise
from .survey import Survey

MOST_LOSS_FOR_FLUID = 0.01  # on a link; it would refuse a path of them only in mid-run


def seeds_from(seed: int, count: int) -> list[int]:
    """Far from the small ones with which a user would check the answer."""
    return [int(each) for each in np.random.SeedSequence(seed).generate_state(count)]


def jobs_of(scenario: Scenario) -> list[Ranks]:
    return [traffic for traffic in scenario.traffic or () if isinstance(traffic, Ranks)]


def iterations_of(scenario: Scenario) -> int:
    return max((job.iterations or 1 for job in jobs_of(scenario)), default=1)


def _repeated(traffic: Traffic, share: float) -> Traffic:
    changes = {}
    if isinstance(traffic, Ranks):
        changes["iterations"] = math.ceil(round(share * (traffic.iterations or 1), 6))
    if share < 1:
        for name in traffic._given & {"start", "duration", "flows"}:
            shorter = share * getattr(traffic, name)
            changes[name] = math.ceil(shorter) if name == "flows" else shorter
    return amended(traffic, **changes) if changes else traffic


def _quickened(gpu: _core.Gpu, scale: float) -> _core.Gpu:
    """Or launches and proxies would take most of a scaled-down call."""
    for name, row in rows_of(_core.HostCosts).items():
        if row.kind == "time":
            least = row.range[0] if row.range else 0
            setattr(gpu.costs, name, max(scale * getattr(gpu.costs, name), least))
    return gpu


@dataclass(frozen=True)
class Case:
    """`load` multiplies the traffic's sizes, and `scale` both its sizes and its times.

    With `dst_nic`, the traffic is single flows, and all end at that NIC of their receiver.
    The scenario's storm and timeout are `haste` times shorter than those that they stand for.
    """

    scenario: Scenario
    seed: int = 1
    solver: str = "packet"
    load: float = 1
    scale: float = 1
    dst_nic: int | None = None
    haste: float = 1
    is_ideal: bool = False  # see `idealise`
    # Its variations share this, so that a study reads a site once and not for each run.
    _sites: dict[object, SitePlan] = field(default_factory=dict, compare=False, repr=False)

    def _read_site(self, *how: Any) -> SitePlan:
        if how not in self._sites:
            self._sites[how] = READERS.site(*how)
        return self._sites[how]

    def job(self) -> Job:
        job = self.scenario._job(READERS._replace(site=self._read_site))
        _core.scale_traffic(job.core, self.load * self.scale, self.scale)
        if job.core.gpu and self.scale < 1:
            job.core.gpu = _quickened(job.core.gpu, self.scale)
        if self.dst_nic is not None:
            traffic: Any = job.core.traffic
            for flow in traffic:
                flow.dst_nic = self.dst_nic
            job.core.traffic = traffic
        if self.is_ideal:
            idealise(job.core, Survey(job, self.seed).ports)
        return job

    @property
    def has_servers(self) -> bool:
        return bool(self.scenario.fabric and self.scenario.fabric.server)

    @property
    def has_gpu(self) -> bool:
        fabric = self.scenario.fabric
        return bool(fabric and fabric.server and fabric.server.gpu)

    @cached_property
    def settings(self) -> Resolved:
        return Resolved(self.job(), self.seed)

    @property
    def uet(self) -> _core.Uet | None:
        """With its defaults worked out."""
        is_given = self.scenario.nic and self.scenario.nic.transport == "uet"
        return self.settings.core.uet() if is_given else None

    @property
    def mixes_transports(self) -> bool:
        nic = self.scenario.nic
        return bool(nic and nic.transport == "uet" and not nic._is_all_uet())

    def __getstate__(self) -> dict[str, Any]:
        """The compiled settings cannot be pickled, and are resolved again if they are needed."""
        return {name: value for name, value in vars(self).items() if name != "settings"}

    @cached_property
    def survey(self) -> Survey:
        return Survey(self.job(), self.seed)

    @property
    def cost(self) -> float:
        """In packet-hops, or as many as would take as long."""
        return self.survey.packet_hops if self.solver == "packet" else self.survey.fluid_cost

    @cached_property
    def suits_fluid(self) -> bool:
        # A study may add an outage, which the fluid solver takes only under ECMP.
        return self.job().core.switch.balancing == "ecmp" and self._starts_as_fluid

    @property
    def has_graph(self) -> bool:
        return any(isinstance(job, GraphJob) for job in jobs_of(self.scenario))

    @property
    def suits_auto(self) -> bool:
        """Whether it would count marks and pauses, which whole calls do not, and be quick."""
        return not self.has_graph and self._starts_as_fluid

    @cached_property
    def _starts_as_fluid(self) -> bool:
        if self.survey.ports["worst_loss_ratio"].max() > MOST_LOSS_FOR_FLUID:
            return False
        try:
            _core.start(self.job().core, True, self.seed, 1)
        except _core.InputError:
            return False
        return True

    def but(self, **fields: Any) -> "Case":
        return replace(self, **fields)

    def having(self, **sections: Any) -> "Case":
        return self._of(amended(self.scenario, **sections))

    def changed(self, changes: dict[str, Any]) -> "Case":
        return self._of(self.scenario.replace(changes)) if changes else self

    def _of(self, variation: Scenario) -> "Case":
        vars(variation)["_source"] = self.scenario._source  # for messages
        return self.but(scenario=variation)

    def repeated(self, iterations: int) -> "Case":
        """The job with most has this many, and the others keep their ratio to it.

        With fewer than before, the rest of the traffic moves up so that it still meets them.
        """
        if not jobs_of(self.scenario):
            return self
        share = iterations / iterations_of(self.scenario)
        return self.having(traffic=[_repeated(each, share) for each in self.scenario.traffic or ()])

    def scaled_to(self, hops: float) -> "Case":
        is_first = self.has_gpu and self.scale == 1
        case = self.having(**pinned(self.scenario, self.seed)) if is_first else self
        return case.but(scale=self.scale * float(f"{hops / self.survey.packet_hops:.2g}"))

    def within(self, budget: float, most_iterations: int) -> "Case":
        """With fewer iterations, and if one is still too much, scaled down."""
        once = self.repeated(1)
        room = budget / max(once.survey.packet_hops, 1)
        if room < 1:
            return once.scaled_to(budget)
        return self.repeated(min(int(room), most_iterations, iterations_of(self.scenario)))
