"""Draws congested jobs of a few million packets. `rocelab.Scenario(**draw(seed))` is one."""

from random_scenarios import Dice, Settings

MiB = 2**20


def _fabric(d: Dice) -> tuple[Settings, int, tuple[int, int]]:
    """With its hosts, and a link between two of its switches."""
    leaves, down = d.pick((4, 8), (8, 4), (8, 8), (4, 16), (6, 8), (8, 16))
    spines = max(down // d.pick(1, 2, 2, 4), 2)
    fabric = {"kind": "leaf-spine", "leaves": leaves, "hosts_per_leaf": down, "spines": spines}
    hosts = leaves * down
    link = hosts + d.randrange(leaves), hosts + leaves + d.randrange(spines)
    return fabric | {"speed": d.pick("200G", "400G", "400G", "800G")}, hosts, link


def _traffic(d: Dice, hosts: int, total: float) -> list[Settings]:
    """`total` is about the bytes that all hosts send."""

    def size(times: float) -> Settings:
        return {"size": max(round(total / hosts / times / MiB), 1) * MiB}

    def call(share: float) -> Settings:
        choice: Settings = d.pick(
            {"kind": "alltoall", **size(1 / share)},
            {"kind": "alltoall", "group_size": 8, "group_stride": hosts // 8, **size(1 / share)},
            {"kind": "allreduce", "qps_per_peer": d.rarely(2, 4), **size(2 / share)},
            {"kind": "allreduce", "algorithm": "tree", **size(2 / share)},
            {"kind": d.pick("allgather", "reducescatter", "broadcast"), **size(1 / share)},
        )
        return choice

    placed = {"placement": d.pick("random", "random", None)}
    compute = {"kind": "compute", "time": d.pick("200us", "2ms"), "overlap": d.rarely(0.5)}
    steps = [compute, call(0.25), call(0.25)]
    choice: list[Settings] = d.pick(
        [call(1) | placed],
        [call(1) | placed],
        [call(1) | placed],
        [{"kind": "training", "steps": steps, "iterations": 2, "jitter": 0.05, **placed}],
        [call(0.5) | placed, call(0.5) | {"placement": "random"}],
        [call(0.75) | placed, {"kind": "permutation", **size(4)}],
    )
    return choice


def draw(seed: int, packets: float = 1.5e6) -> Settings:
    """A job in four has a fault. It sends from half to twice so many packets."""
    d = Dice(seed)
    fabric, hosts, (a, b) = _fabric(d)
    nic: Settings = d.pick(*[{}] * 6, {"cc": "none"}, {"transport": "uet"})
    switch: Settings = {"balancing": d.pick("ecmp", "ecmp", "spray", "adaptive")}
    if "transport" in nic:
        switch = {"trimming": True}
    elif d.random() < 0.15:
        switch["ecn"] = {"kmin": "800KB", "kmax": "3200KB", "pmax": 0.05}
    if d.random() < 0.15:
        fabric["server"] = {"gpu": "H100", "nics": 4}
    traffic = _traffic(d, hosts, 4096 * packets * 2 ** d.uniform(-1, 1))
    span = {"start": d.pick("100us", "1ms"), "duration": d.pick("200us", "2ms")}
    fault = d.rarely(
        {"kind": "link-down", "a": a, "b": b, **span},
        {"kind": "pause-storm", "host": d.randrange(hosts), **span},
        {"speed": "100G"},
        {"loss": d.pick(1e-5, 1e-4)},
    )
    faults = []
    if fault and "kind" not in fault:
        fabric["changes"] = [{"a": a, "b": b, **fault}]
    elif fault and not ("transport" in nic and "host" in fault):
        faults.append(fault)
    return {"fabric": fabric, "nic": nic, "switch": switch, "traffic": traffic, "faults": faults}


def draw_model(seed: int) -> Settings:
    """One step of a small model, dense or of experts, on 64 or 128 GPUs."""
    d = Dice(seed)
    gpus, down = d.pick(64, 64, 128), d.pick(8, 16, 32)
    dense = {"layers": 2, "hidden": 3072, "heads": 24, "vocabulary": 4096}
    experts = {"layers": 2, "hidden": 1536, "heads": 16, "vocabulary": 4096, "gated": True}
    experts |= {"experts": 64, "active_experts": 2, "expert_feed_forward": 768}
    job: Settings = d.pick(
        {"model": dense, "tensor": 4, "data": gpus // 4, "batch": gpus},
        {
            "model": dense | {"layers": 8},
            "tensor": 8,
            "pipeline": 4,
            "data": gpus // 32,
            "batch": gpus // 4,
        },
        {"model": experts, "pipeline": 2, "data": gpus // 2, "expert": 32, "batch": gpus},
        {"model": experts, "tensor": 2, "data": gpus // 2, "expert": 16, "batch": gpus},
    )
    job |= {"kind": "llm", "sequence": 4096, "placement": d.pick("packed", "random", "spread")}
    fabric = {
        "kind": "leaf-spine",
        "leaves": gpus // down,
        "hosts_per_leaf": down,
        "spines": down // d.pick(1, 2),
    }
    return {
        "fabric": fabric | {"speed": "400G", "server": {"gpu": "H100", "nics": 8}},
        "switch": {"balancing": d.pick("ecmp", "adaptive")},
        "traffic": [job],
    }
