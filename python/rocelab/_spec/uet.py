"""The settings of Ultra Ethernet's transport."""

from typing import Literal

from rocelab import _core
from rocelab._core import InputError

from . import signatures
from .base import Section
from .keys import key


class Nscc(signatures.Nscc, Section, table=_core.Nscc):
    """The sender's window, which follows ECN marks and queueing delay."""


class Rccc(signatures.Rccc, Section, table=_core.Rccc):
    """The credit that a receiver grants its senders."""


class UetQueues(signatures.UetQueues, Section, table=_core.UetQueues):
    """A switch's queues for UET, in bandwidth-delay products of each port."""


class Uet(signatures.Uet, Section, table=_core.Uet):
    """Ultra Ethernet's transport. What is left out suits the fabric's speed and base RTT."""

    profile: Literal["spec", "htsim"] | None = key(
        "The other keys amend these defaults: the specification's, or those of the consortium's "
        "simulator with its 64-byte headers.",
        after="spraying",
    )
    nscc: Nscc | None = None
    rccc: Rccc | None = None

    def _check(self) -> None:
        control = self.control or "nscc"
        for name in ("nscc", "rccc"):
            if name in self._given and name not in control:
                raise InputError(f"{name} has no effect, since control is {control!r}")
        if self.profile == "htsim" and self.priorities is not None:
            raise InputError(
                "priorities does not go with the htsim profile, whose frames and unlimited buffer "
                "would be RoCE's too"
            )
        if self.spraying == "none" and self.entropies is not None:
            raise InputError("entropies has no effect, since spraying is 'none'")

    def _apply(self, scenario: _core.Scenario) -> None:
        uet = self._fill(scenario.nic.uet)
        if self.profile == "htsim":
            scenario.imitate_htsim()  # it follows the control priority
            self._fill(uet)
        if self.nscc:
            self.nscc._fill(uet.nscc)
        if self.rccc:
            self.rccc._fill(uet.rccc)
