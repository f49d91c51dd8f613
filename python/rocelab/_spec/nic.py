from typing import Any, Literal

from rocelab import _core
from rocelab._base.files import at_place

from . import signatures
from .base import Section
from .connectx.control import follow
from .connectx.read import Dump
from .controllers import ACK_DRIVEN, NOT_DCQCN, Dctcp, Hpcc, Timely
from .dcqcn import AnyDcqcn, ConnectxDump
from .job import Job
from .keys import key
from .naming import Directory
from .own.section import Controller
from .qos import HostQos
from .uet import Uet

DCQCN = ("connectx", "dcqcn")
FOR_ANY_TRANSPORT = {"mtu", "cnp_priority", "vlan", "ipv6", "qos", "transport", "uet"}


class Nic(signatures.Nic, Section, table=_core.Nic):
    """The settings that all hosts share.

    With `connectx`, they start from that dump of a NIC's settings, and the others amend them.
    """

    cc: Literal["dcqcn", "none", "hpcc", "timely", "dctcp", "controller"] | None = key(
        "This picks the congestion control. If it is left out, it is the one whose table is "
        "given, or else DCQCN."
    )
    connectx: ConnectxDump | None = key(
        "DCQCN starts from this dump of a NIC's settings. Give its path, or a table."
    )
    dcqcn: AnyDcqcn | None = key(
        "This table has a `variant` of DCQCN, which is `connectx` by default, and its settings."
    )
    hpcc: Hpcc | None = key("This table has the settings of HPCC.")
    timely: Timely | None = key("This table has the settings of TIMELY.")
    dctcp: Dctcp | None = key("This table has the settings of DCTCP.")
    controller: Controller | None = key(
        "This table has the `name` of a controller of your own, and values for its parameters."
    )
    vlan: bool | None = key("If true, a VLAN tag adds 4 bytes to each frame.", after="scale_window")
    ipv6: bool | None = key("If true, IPv6 adds 20 bytes to each frame.")
    qos: tuple[HostQos, ...] | None = None
    uet: Uet | None = None

    def _is_all_uet(self) -> bool:
        return self.transport == "uet" and not (self.uet and self.uet.priorities is not None)

    def _check(self) -> None:
        if self.uet and self.transport == "roce":
            raise _core.InputError("uet does not go with transport = 'roce'")
        if self._is_all_uet() and (names := sorted(self._given - FOR_ANY_TRANSPORT)):
            what = "are settings" if names[1:] else "is a setting"
            raise _core.InputError(
                f"{', '.join(names)} {what} of RoCE, but all traffic uses UET. UET's own are in "
                "nic.uet, where priorities lets the two share a fabric"
            )
        if self.uet and self.uet.profile == "htsim" and (self.vlan or self.ipv6):
            raise _core.InputError("vlan and ipv6 do not go with the htsim profile's fixed headers")
        if not self.cc:
            for name in DCQCN:
                self._only_one_of(name, *NOT_DCQCN)
        if self.connectx and self.dcqcn and self.dcqcn.variant != "connectx":
            raise _core.InputError(f"connectx does not go with the {self.dcqcn.variant} variant")

    def _apply(self, job: Job) -> Dump | None:
        """Returns the dump, for `_finish`."""
        nic = job.core.nic
        dump = self._start_from_dump(job)
        cc = self._controller(job)
        if self.vlan or self.ipv6:
            job.core.wire = _core.WireFormat.rocev2(bool(self.vlan), bool(self.ipv6))
        job.core.use(cc)
        self._fill(nic)
        if self.uet:
            if nic.transport != "uet":
                raise _core.InputError("nic.uet needs nic.transport = 'uet'")
            self.uet._apply(job.core)
        if self.window == "none" and self.scale_window is None:
            nic.scale_window = False
        return dump

    def _finish(self, job: Job, dump: Dump | None, directory: Directory) -> None:
        """What depends on the switches and the traffic."""
        if self.qos:
            with at_place("nic.qos"):
                entries = [directory.numbered(host) for host in self.qos]
            job.core.nic.qos = [host._struct(job, vlan=bool(self.vlan)) for host in entries]
        if self.cnp_scope:
            job.sets_cnp_scope = not dump or dump.cnp_scope != self.cnp_scope
        if dump and self.cc in (None, "dcqcn"):
            follow(job, dump, self._given)

    def _start_from_dump(self, job: Job) -> Dump | None:
        if not self.connectx:
            return None
        nic = job.core.nic
        dcqcn, dump = self.connectx._settings(job.warnings)
        if self.cc in (None, "dcqcn"):
            job.core.use(dcqcn._over(nic.cc))
        if dump.cnp_802p_prio is not None:
            nic.cnp_priority = dump.cnp_802p_prio
        if dump.cnp_scope:
            nic.cnp_scope = dump.cnp_scope
        job.cnp_dscp, job.cnps_follow_dscp = dump.cnp_dscp, self.cnp_priority is None
        job.place_cnps()
        return dump

    def _controller(self, job: Job) -> Any:
        """`cc` picks it, or else the table of settings that is given."""
        current = job.core.nic.cc
        given = sorted(self._given & {*DCQCN, *NOT_DCQCN})
        implied = next(("dcqcn" if name in DCQCN else name for name in given), None)
        chosen = self.cc or implied
        for name in given:
            if name not in (DCQCN if chosen == "dcqcn" else (chosen,)):
                job.warn(f"nic.{name} has no effect, since nic.cc is {chosen!r}")
        if chosen == "none":
            return _core.NoControl()
        if chosen == "controller":
            return (self.controller or Controller())._over(current)
        if chosen in ACK_DRIVEN:
            return (getattr(self, chosen) or ACK_DRIVEN[chosen]())._over(current)
        if self.dcqcn:
            return self.dcqcn._over(current)
        is_other = isinstance(current, _core.Hpcc | _core.Timely | _core.Dctcp)
        return _core.ConnectxDcqcn() if chosen and is_other else current
