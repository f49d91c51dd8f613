import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from rocelab import _core
from rocelab._base.files import StrPath, at_place, refuse_overwriting
from rocelab._core import InputError

from . import signatures
from .base import Section
from .connectx.read import Dump
from .devices import DeviceLayers, Devices
from .fabric import Fabric
from .faults import Fault
from .fields import File
from .fitted import FittedModel
from .job import Job, Readers
from .keys import key
from .naming import Directory, S
from .nccl import Variables
from .nic import Nic
from .site import Site
from .switch import Switch
from .toml import check_name, read_section, write_section
from .traffic import Traffic


class Sampling(signatures.Sampling, Section, table=_core.Sampling):
    """What the time series hold."""


class Telemetry(signatures.Telemetry, Section, table=_core.Telemetry):
    """Up to `packets` of these `flows`, and of each that these `hosts` send, record their way."""

    def _check(self) -> None:
        if not self.flows and not self.hosts:
            raise InputError("give flows or hosts")


class InjectedCnps(signatures.InjectedCnps, Section, table=_core.InjectedCnps):
    """From `start`, each flow that `host` is sending gets `count` CNPs, `interval` apart."""


class Scenario(signatures.Scenario, Section, table=_core.Scenario):
    """A fabric, its settings and its traffic. It is immutable; `replace` makes a variation.

    With `ns3_config`, it starts from that simulator's files, and the other settings amend them.
    So it does with `fitted`, a file that `Fit.save` wrote.
    """

    ns3_config: File | None = key(
        "The scenario starts from this config of the ns-3 RDMA simulator. Other keys amend it."
    )
    fitted: File | None = key(
        "The scenario starts from the NIC's and the switch's settings in this saved fit. "
        "`nic` and `switch` amend them."
    )
    fabric: Fabric | Site | None = key(
        "This is the fabric. It is required unless `ns3_config` gives one.", after="stop"
    )
    nic: Nic | None = None
    switch: Switch | None = None
    sampling: Sampling | None = None
    telemetry: Telemetry | None = None
    traffic: tuple[Traffic, ...] | None = None
    faults: tuple[Fault, ...] | None = None
    nccl: Variables | None = key(
        "These are NCCL's variables by their own names, as a table or as a block of a shell "
        "script. They need `fabric.server.gpu`."
    )

    devices: tuple[Devices, ...] | None = key(
        "Each entry amends the settings of some switches, ports or NICs."
    )
    injected_cnps: tuple[InjectedCnps, ...] | None = None

    _source: ClassVar[str | None] = None  # set on those that come from a file

    def _check(self) -> None:
        if not self.fabric and not self.ns3_config:
            raise InputError("fabric is missing")

    def replace(self, changes: Mapping[str, Any]) -> "Scenario":
        """A copy with other settings, such as `{"nic.cc": "none", "traffic.0.size": "1MB"}`.

        None puts a setting back to its default.
        """
        settings = self._dump()
        for place, value in changes.items():
            *parents, last = place.split(".")
            node = settings
            for step in parents:
                node = node[_index(node, step, place)]
            node[_index(node, last, place)] = value
        return self._read(settings, None)

    def save(self, path: StrPath) -> None:
        """Writes a TOML file that `load` reads."""
        check_name(Path(path), "scenario")
        refuse_overwriting(Path(path), self._files())
        write_section(self, Path(path))

    def _job(self, readers: Readers) -> Job:
        job = Job(readers, source=self._source or str(self.ns3_config or ""))
        job.asic_name = self.switch.asic if self.switch else None  # a site's files are read for it
        with at_place(job.source), at_place("fabric"):
            topology = self.fabric._build(job) if self.fabric else None
        if self.ns3_config:
            job.start_from_ns3(self.ns3_config, topology, flows=self.traffic is None)
        elif topology:
            job.core.topology = topology
        with at_place(job.source):
            self._apply(job)
        return job

    def _apply(self, job: Job) -> None:
        if self.stop is not None:
            job.core.stop = self.stop
        job.core.gpu, job.core.nccl = job.gpu, self.nccl or {}
        directory = Directory(job.core.topology)
        layers = DeviceLayers(job, directory, self.nic, self.switch, self.devices or ())
        dump = self._apply_devices(job, layers.nic, layers.switches)
        if self.nic and self.nic._is_all_uet() and not self.nic.uet:
            _warn_of_bare_uet(job, layers.switches)
        if self.nic and self.nic._is_all_uet() and self.switch:
            _warn_of_idle_switch_keys(job, self.switch)
        if self.faults is not None:
            job.core.faults = [
                fault._struct() for fault in _numbered(directory, "faults", self.faults)
            ]
        job.core.injected_cnps = [
            cnps._fill(_core.InjectedCnps())
            for cnps in _numbered(directory, "injected_cnps", self.injected_cnps or ())
        ]
        if self.telemetry:
            with at_place("telemetry"):
                directory.numbered(self.telemetry)._fill(job.core.telemetry)
        if self.sampling:
            self.sampling._fill(job.core.sampling)
        if self.traffic is not None:
            job.core.traffic = []
        for index, traffic in enumerate(_numbered(directory, "traffic", self.traffic or ())):
            with at_place(f"traffic[{index}]"):
                traffic._add_to(job)
        if layers.nic:
            layers.nic._finish(job, dump, directory)

        def settle(own: Job, nic: Nic | None, switches: Sequence[Switch]) -> None:
            own_dump = self._apply_devices(own, nic, switches)
            if nic:
                nic._finish(own, own_dump, directory)

        if job.own or self.devices:
            layers.add_to_job(settle)

    def _apply_devices(self, job: Job, nic: Nic | None, switches: Sequence[Switch]) -> Dump | None:
        if self.fitted and nic and nic.transport == "uet":
            raise InputError("fitted is a model of DCQCN, so it does not go with UET")
        if self.fitted:
            read_section(FittedModel, self.fitted)._apply(job, nic, self.switch)
        dump = nic._apply(job) if nic else None
        if job.gpu and nic and nic.timeout == _core.Nic().timeout:
            # The library's timeout replaces the default one, but not if that is asked for.
            job.core.nic.timeout = math.nextafter(job.core.nic.timeout, 0)
        for switch in switches:
            switch._apply(job)
        return dump


def _warn_of_bare_uet(job: Job, switches: Sequence[Switch]) -> None:
    """For a RoCE scenario in which only the transport was changed."""
    if any(switch._given & {"trimming", "uet"} for switch in switches):
        return
    ecn = job.core.switch.ecn
    advice = ["switch.trimming is not set, so nothing is trimmed; set it to true or false"]
    if job.core.switch.pfc.priorities:
        advice.append("PFC stays on, unless switch.pfc.priorities = []")
    if ecn.kmin or ecn.kmax or ecn.by_speed:
        advice.append("the thresholds of switch.ecn take the place of UET's own")
    job.warn(f"the NICs run UET, but {'; '.join(advice)}")


def _warn_of_idle_switch_keys(job: Job, switch: Switch) -> None:
    """Where all traffic uses UET."""

    def given(table: str, *names: str) -> list[str]:
        section = getattr(switch, table)
        return [f"switch.{table}.{name}" for name in names if section and name in section._given]

    for name in ("kmin", "kmax"):
        if given("uet", name) and given("ecn", name):
            job.warn(f"switch.uet.{name} has no effect, since switch.ecn.{name} takes its place")
    if job.core.switch.pfc.priorities or job.own or job.core.nic.qos:
        return
    lossless = given("buffer", "alpha", "static_threshold", "headroom", "headroom_table")
    for name in lossless + given("pfc", "watchdog", "quanta", "refresh"):
        job.warn(f"{name} has no effect, since no priority is lossless")


def _numbered(directory: Directory, name: str, sections: Sequence[S]) -> Iterator[S]:
    for index, section in enumerate(sections):
        with at_place(f"{name}[{index}]"):
            numbered = directory.numbered(section)
        yield numbered


def _index(node: Any, step: str, place: str) -> Any:
    """`step` as a key of `node`, which gains an empty table under it if it had nothing."""
    if isinstance(node, dict):
        node.setdefault(step, {})
        return step
    if isinstance(node, list) and step.isdecimal() and int(step) < len(node):
        return int(step)
    raise InputError(f"{place}: there is no {step!r} in {node!r:.80}")
