"""A parameter server written in SimPy, whose transfers cross a simulated RoCE fabric."""

import math
from collections.abc import Generator

import simpy

import rocelab

Process = Generator[simpy.Event, object, None]


class Network:
    """Keeps a rocelab simulation level with SimPy's clock."""

    def __init__(self, env: simpy.Environment, simulation: rocelab.Simulation) -> None:
        self.env, self.simulation = env, simulation
        self.alarm = math.inf

    def transfer(self, src: int, dst: int, size: str) -> simpy.Event:
        done = self.env.event()
        self.simulation.add_flow(src, dst, size, lambda *_: done.succeed(), start=self.env.now)
        self.set_alarm()
        return done

    def set_alarm(self) -> None:
        due = self.simulation.next_event_time()
        if due < self.alarm:
            self.alarm = due
            self.env.process(self.wake(due))

    def wake(self, due: float) -> Process:
        yield self.env.timeout(max(due - self.env.now, 0))
        if due == self.alarm:  # an earlier alarm may have replaced this one
            self.alarm = math.inf
            self.simulation.advance_to(due)
            self.set_alarm()


def worker(env: simpy.Environment, network: Network, host: int, server: int) -> Process:
    for _ in range(3):
        yield env.timeout(200e-6)  # computes
        yield network.transfer(host, server, "4MB")
        yield network.transfer(server, host, "4MB")


def train(solver: str, workers: int = 4) -> tuple[float, rocelab.Result]:
    fabric = rocelab.Star(hosts=workers + 1, speed="400G")
    env = simpy.Environment()
    network = Network(env, rocelab.Simulation(rocelab.Scenario(fabric=fabric), solver))
    env.run(env.all_of([env.process(worker(env, network, n, workers)) for n in range(workers)]))
    return env.now, network.simulation.result()


if __name__ == "__main__":
    for name in ("packet", "fluid"):
        seconds, result = train(name)
        print(f"{name}: {result.summary.flows_completed} transfers in {seconds * 1e3:.3f} ms")
