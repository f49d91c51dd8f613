from collections.abc import Callable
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


def _change(
    job: Job,
    topology: _core.Topology,
    changes: tuple[Link, ...] | None,
    settings_of: Callable[[Link], list[LinkSettings | None]],
) -> _core.Topology:
    """Changes to one link add up."""
    layers: dict[frozenset[int], list[LinkSettings | None]] = {}
    for index, link in enumerate(changes or ()):
        with at_place(f"changes[{index}]"):
            own = layers.setdefault(frozenset((link.a, link.b)), settings_of(link))
            own.append(link)
            topology.change_link(link.a, link.b, link_spec(job, *own))
    return topology


class _Generated(LinkSettings):
    changes: tuple[Link, ...] | None = None

    def _changed(
        self, job: Job, topology: _core.Topology, uplink: LinkSettings | None = None
    ) -> _core.Topology:
        def settings_of(link: Link) -> list[LinkSettings | None]:
            between_switches = topology.is_switch(link.a) and topology.is_switch(link.b)
            return [self, uplink if between_switches else None]

        return _change(job, topology, self.changes, settings_of)


class Star(_Generated):
    """Hosts around one switch."""

    kind: Literal["star"] = "star"
    hosts: Count

    def _build(self, job: Job) -> _core.Topology:
        return self._changed(job, _core.star(self.hosts, link_spec(job, self)))


class LeafSpine(_Generated):
    """Two tiers, with a link from each leaf to each spine. `uplink` sets those links apart."""

    kind: Literal["leaf-spine"] = "leaf-spine"
    leaves: Count
    hosts_per_leaf: Count
    spines: Count
    uplink: LinkSettings | None = None

    def _build(self, job: Job) -> _core.Topology:
        counts = self.leaves, self.hosts_per_leaf, self.spines
        topology = _core.leaf_spine(
            *counts, link_spec(job, self), link_spec(job, self, self.uplink)
        )
        return self._changed(job, topology, self.uplink)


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
        topology = _core.fat_tree(k, link_spec(job, self), link_spec(job, self, self.uplink))
        return self._changed(job, topology, self.uplink)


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
                topology.connect(link.a, link.b, link_spec(job, self, link))
        return topology


class FabricFile(Section):
    """A topology file of the ns-3 RDMA simulator."""

    kind: Literal["file"] = "file"
    path: File
    changes: tuple[Link, ...] | None = None

    def _build(self, job: Job) -> _core.Topology:
        topology, warnings = _core.read_topology(self.path)
        job.warnings += warnings

        def as_filed(link: Link) -> list[LinkSettings | None]:
            old = topology.link_between(link.a, link.b)
            return [LinkSettings(speed=old.speed, delay=old.delay, loss=old.loss)]

        return _change(job, topology, self.changes, as_filed)


Fabric = Star | LeafSpine | FatTree | CustomFabric | FabricFile
