"""The settings of a scenario by their keys: finding, reading and changing them."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import reduce
from typing import Any

from rocelab import _core
from rocelab._base.quantities import as_number
from rocelab._base.spelling import closest
from rocelab._core import InputError
from rocelab._formats.scenario import job_of
from rocelab._spec.base import Section, _members, key_of
from rocelab._spec.controllers import ACK_DRIVEN
from rocelab._spec.dcqcn import Dcqcn
from rocelab._spec.fitted import UNITS
from rocelab._spec.own.parameters import Parameter
from rocelab._spec.own.section import Controller
from rocelab._spec.scenario import Scenario
from rocelab._spec.switch import Red
from rocelab._spec.uet import Nscc, Rccc

NOT_THE_MODEL = ("stop", "sampling", "telemetry")
CONTROLLERS = tuple(f"nic.{name}." for name in ("dcqcn", "controller", *ACK_DRIVEN))
OWN_UNITS = {
    "time": "seconds",
    "size": "bytes",
    "rate": "bit/s",
    "count": "count",
    "number": "number",
}


def _step(node: Any, step: str) -> Any:
    if isinstance(node, tuple):
        return node[int(step)]
    return node.get(step) if isinstance(node, Mapping) else getattr(node, step)


def _changed(node: Any, changes: Mapping[str, Any]) -> Any:
    if "" in changes:
        return changes[""]
    below: dict[str, dict[str, Any]] = {}
    for key, value in changes.items():
        step, _, rest = key.partition(".")
        below.setdefault(step, {})[rest] = value
    new = {step: _changed(_step(node, step), inner) for step, inner in below.items()}
    if isinstance(node, tuple):
        return tuple(new.get(str(n), item) for n, item in enumerate(node))
    kept = node._dump() if isinstance(node, Controller) else vars(node)
    return node._read(kept | new, None)


def varied(scenario: Scenario, changes: Mapping[str, Any]) -> Scenario:
    """Like `replace`, but it reads again only the tables that change, which is 5 times as fast."""
    try:
        changed: Scenario = _changed(scenario, changes)
    except (AttributeError, ValueError):  # a table is missing, or `replace` has the message
        return scenario.replace(changes)
    return changed


def _controller_of(scenario: Scenario) -> tuple[str, type[Section] | None]:
    """The key and the class of the table that sets its congestion control."""
    running = job_of(scenario).core.nic.cc
    if isinstance(running, _core.LoadedControl):
        return "nic.controller", None
    kinds = [("dcqcn", each) for each in Dcqcn.__subclasses__()] + [*ACK_DRIVEN.items()]
    found = ((f"nic.{name}", kind) for name, kind in kinds if isinstance(running, kind._table))
    return next(found, ("nic", None))


def _declared(scenario: Scenario) -> dict[str, Parameter]:
    """The parameters of the user's own controller."""
    code = scenario.nic and scenario.nic.controller and scenario.nic.controller._code
    return dict(code.parameters) if code else {}


def with_tables(scenario: Scenario, keys: Iterable[str]) -> Scenario:
    """The same scenario, in which the tables that hold `keys` are spelt out."""
    table, kind = _controller_of(scenario)
    changes: dict[str, Any] = {}
    for key in keys:
        if table == "nic.dcqcn" and key.startswith(table):
            changes[f"{table}.variant"] = vars(kind)["variant"]
        elif key.startswith(CONTROLLERS) and not key.startswith(f"{table}."):
            raise InputError(f"{key} belongs to a congestion control that is not in use")
        if given_at(scenario, key) is None:
            changes[key] = None
    return scenario.replace(changes)


def given_at(root: Any, key: str) -> Any:
    with suppress(AttributeError, LookupError, ValueError):
        return reduce(_step, key.split("."), root)
    return None


def key_named(name: str, scenario: Scenario) -> str:
    key = key_of(name)
    if key.partition(".")[0] in NOT_THE_MODEL:
        raise InputError("it says how a run is watched, and the fit sets that itself")
    if "." in key:
        return key
    table, kind = _controller_of(scenario)
    short = {each: f"switch.ecn.{each}" for each in Red._hints}
    short |= {each: f"{table}.{each}" for each in (kind._hints if kind else _declared(scenario))}
    if scenario.nic and scenario.nic.transport == "uet":
        for control, section in (("rccc", Rccc), ("nscc", Nscc)):
            short = {each: f"nic.uet.{control}.{each}" for each in section._hints} | short
    if key not in short:
        close = closest(key, short)
        hint = f"did you mean {close!r}?" if close else "give its whole key, such as nic.cnp_delay"
        raise InputError(f"it is no setting of the scenario's congestion control; {hint}")
    return short[key]


def holder_of(scenario: Scenario, key: str) -> tuple[Any, str]:
    parent, _, last = key.rpartition(".")
    return given_at(scenario, parent), last


def read_as(scenario: Scenario, key: str, given: object) -> float:
    holder, last = holder_of(scenario, key)
    if isinstance(holder, Controller):
        return _declared(scenario)[last].bound(given)
    if isinstance(holder, Section):
        return float(holder._value(last, given))
    if (number := as_number(given)) is None:
        raise InputError(f"{given!r:.80} is not a number")
    return number


def unit_of(scenario: Scenario, key: str) -> str:
    holder, last = holder_of(scenario, key)
    if isinstance(holder, Controller):
        if last not in (declared := _declared(scenario)):
            raise InputError(f"the controller's parameters are {', '.join(declared)}")
        unit = OWN_UNITS.get(declared[last].kind)
    elif isinstance(holder, Section):
        hint = _members(holder._hints[last])[0]
        plain = {int: "count", float: "number"}.get(getattr(hint, "__origin__", str))
        unit = next((unit for unit, each in UNITS.items() if each == hint), plain)
    else:
        unit = "number"
    if not unit:
        raise InputError("it is not a number, so it cannot be fitted")
    return unit


def start_of(scenario: Scenario, key: str) -> float | None:
    """The value with which the scenario runs, if it has a single one."""
    core = job_of(scenario).core
    table, kind = _controller_of(scenario)
    last = key.rpartition(".")[2]
    if key == f"{table}.{last}" and kind:
        return as_number(getattr(core.nic.cc, last))
    link = given_at(_core.LinkSpec(), last) if key == f"fabric.{last}" else None
    found = map(as_number, (given_at(scenario, key), given_at(core, key), link))
    return next((each for each in found if each is not None), None)


def line_rate(scenario: Scenario) -> float:
    """That of the fastest host."""
    topology = job_of(scenario).core.topology
    hosts = set(topology.hosts())
    return max(speed for a, b, speed, *_ in topology.cabling() if a in hosts or b in hosts)
