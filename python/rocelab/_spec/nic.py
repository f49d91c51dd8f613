from typing import Literal

from .. import _core
from .._job import Job
from .base import Section
from .dcqcn import AnyDcqcn, ConnectxDump
from .fields import Count, Priority, Size, Time
from .qos import HostQos


class Nic(Section):
    """The settings that all hosts share.

    With `connectx`, they start from that dump of a NIC's settings, and the others amend them.
    """

    mtu: Size | None = None
    cc: Literal["dcqcn", "none"] | None = None
    connectx: ConnectxDump | None = None
    dcqcn: AnyDcqcn | None = None
    cnp_delay: Time | None = None
    cnp_priority: Priority | None = None
    ack_every: Count | None = None
    timeout: Time | None = None
    retries: Count | None = None
    window: Literal["none", "path-bdp", "largest-bdp"] | None = None
    scale_window: bool | None = None
    vlan: bool | None = None
    ipv6: bool | None = None
    qos: tuple[HostQos, ...] | None = None

    def _check(self) -> None:
        if self.connectx and self.dcqcn and self.dcqcn.variant != "connectx":
            raise _core.InputError(f"connectx does not go with the {self.dcqcn.variant} variant")

    def _apply(self, job: Job) -> None:
        nic = job.core.nic
        if self.connectx:
            dcqcn, cnp_priority = self.connectx._settings(job.warnings)
            nic.cc = dcqcn._over(nic.cc)
            if cnp_priority is not None:
                nic.cnp_priority = cnp_priority
        self._fill(nic, but=("cc", "connectx", "dcqcn", "window", "vlan", "ipv6", "qos"))
        if self.cc == "none":
            nic.cc = _core.NoControl()
            for name in sorted(self._given & {"connectx", "dcqcn"}):
                job.warn(f"nic.{name} has no effect, since nic.cc is 'none'")
        elif self.dcqcn:
            nic.cc = self.dcqcn._over(nic.cc)
        if self.window:
            nic.window = getattr(_core.Window, self.window.replace("-", "_"))
        if self.vlan or self.ipv6:
            job.core.wire = _core.WireFormat.rocev2(bool(self.vlan), bool(self.ipv6))
