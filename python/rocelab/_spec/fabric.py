from typing import Literal, cast

from .. import _core
from .._files import at_place
from .._job import Job
from .base import Section
from .fields import Count, File, Length, Number, Rate, Time


class LinkSettings(Section):
    speed: Rate | None = None
    delay: Time | None = None
    cable: Length | None = None
    loss: Number | None = None

    def _check(self) -> None:
        self._only_one_of("delay", "cable")

    def _link(self, *overrides: "LinkSettings | None") -> _core.LinkSpec:
        link = _core.LinkSpec()
        for settings in filter(None, (self, *overrides)):
            settings._fill(link, but=settings._given - {"speed", "delay", "loss"})
            if settings.cable is not None:
                link.delay = _core.fibre_delay(cast(float, settings.cable))
        return link


class Star(LinkSettings):
    """Hosts around one switch."""

    kind: Literal["star"] = "star"
    hosts: Count

    def _build(self, job: Job) -> _core.Topology:
        return _core.star(self.hosts, self._link())


class LeafSpine(LinkSettings):
    """Two tiers, with a link from each leaf to each spine. `uplink` sets those links apart."""

    kind: Literal["leaf-spine"] = "leaf-spine"
    leaves: Count
    hosts_per_leaf: Count
    spines: Count
    uplink: LinkSettings | None = None

    def _build(self, job: Job) -> _core.Topology:
        counts = self.leaves, self.hosts_per_leaf, self.spines
        return _core.leaf_spine(*counts, self._link(), self._link(self.uplink))


class FatTree(LinkSettings):
    """Three tiers of `k`-port switches, with k^3/4 hosts. Give `k` or `hosts`."""

    kind: Literal["fat-tree"] = "fat-tree"
    k: Count | None = None
    hosts: Count | None = None
    uplink: LinkSettings | None = None

    def _build(self, job: Job) -> _core.Topology:
        k = self.k if self.hosts is None else _core.fat_tree_k(self.hosts)
        if k is None:
            raise _core.InputError("give k or hosts")
        if self.k not in (None, k):
            raise _core.InputError(f"k is {self.k}, but {self.hosts} hosts need k = {k}")
        return _core.fat_tree(k, self._link(), self._link(self.uplink))


class Link(LinkSettings):
    """A link of a `CustomFabric`, which supplies the settings that it leaves out."""

    a: Count
    b: Count


class CustomFabric(LinkSettings):
    """Any graph. Hosts are numbered from 0, and switches after them."""

    kind: Literal["custom"] = "custom"
    hosts: Count
    switches: Count
    links: tuple[Link, ...]

    def _build(self, job: Job) -> _core.Topology:
        topology = _core.Topology()
        for _ in range(self.hosts):
            topology.add_host()
        for _ in range(self.switches):
            topology.add_switch()
        for index, link in enumerate(self.links):
            with at_place(f"links[{index}]"):
                topology.connect(link.a, link.b, self._link(link))
        return topology


class FabricFile(Section):
    """A topology file of the ns-3 RDMA simulator."""

    kind: Literal["file"] = "file"
    path: File

    def _build(self, job: Job) -> _core.Topology:
        topology, warnings = _core.read_topology(self.path)
        job.warnings += warnings
        return topology


Fabric = Star | LeafSpine | FatTree | CustomFabric | FabricFile
