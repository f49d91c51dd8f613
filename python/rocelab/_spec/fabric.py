from typing import Literal

from .. import _core
from .._files import at_place
from .._job import Job
from .base import Section
from .fields import Count, File
from .link import LinkSettings, link_spec


class Link(LinkSettings):
    """The link between two nodes. What it leaves out is as for the fabric."""

    a: Count
    b: Count


class _Generated(LinkSettings):
    changes: tuple[Link, ...] | None = None

    def _changed(
        self, topology: _core.Topology, uplink: LinkSettings | None = None
    ) -> _core.Topology:
        for index, link in enumerate(self.changes or ()):
            between_switches = topology.is_switch(link.a) and topology.is_switch(link.b)
            with at_place(f"changes[{index}]"):
                spec = link_spec(self, uplink if between_switches else None, link)
                topology.change_link(link.a, link.b, spec)
        return topology


class Star(_Generated):
    """Hosts around one switch."""

    kind: Literal["star"] = "star"
    hosts: Count

    def _build(self, job: Job) -> _core.Topology:
        return self._changed(_core.star(self.hosts, link_spec(self)))


class LeafSpine(_Generated):
    """Two tiers, with a link from each leaf to each spine. `uplink` sets those links apart."""

    kind: Literal["leaf-spine"] = "leaf-spine"
    leaves: Count
    hosts_per_leaf: Count
    spines: Count
    uplink: LinkSettings | None = None

    def _build(self, job: Job) -> _core.Topology:
        counts = self.leaves, self.hosts_per_leaf, self.spines
        topology = _core.leaf_spine(*counts, link_spec(self), link_spec(self, self.uplink))
        return self._changed(topology, self.uplink)


class FatTree(_Generated):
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
        topology = _core.fat_tree(k, link_spec(self), link_spec(self, self.uplink))
        return self._changed(topology, self.uplink)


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
                topology.connect(link.a, link.b, link_spec(self, link))
        return topology


class FabricFile(Section):
    """A topology file of the ns-3 RDMA simulator."""

    kind: Literal["file"] = "file"
    path: File
    changes: tuple[Link, ...] | None = None

    def _build(self, job: Job) -> _core.Topology:
        topology, warnings = _core.read_topology(self.path)
        job.warnings += warnings
        for index, link in enumerate(self.changes or ()):
            with at_place(f"changes[{index}]"):
                old = topology.link_between(link.a, link.b)
                as_filed = LinkSettings(speed=old.speed, delay=old.delay, loss=old.loss)
                topology.change_link(link.a, link.b, link_spec(as_filed, link))
        return topology


Fabric = Star | LeafSpine | FatTree | CustomFabric | FabricFile
