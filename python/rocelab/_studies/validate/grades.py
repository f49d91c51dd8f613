"""Measures against their thresholds."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from rocelab._run.views.steps import stepped_jobs

from .link_failure import LinkFailure
from .measures import Estimate, estimates
from .run import Run
from .sign_off import SignOff
from .thresholds import HIGH_IS_GOOD, HIGHER_IS_BETTER, Thresholds

Grade = Literal["healthy", "warning", "critical", "not measured"]

HEALTHY_AT_ITS_LIMIT = (*HIGHER_IS_BETTER, "pause_frames_per_minute")
IN_NANOSECONDS = ("allreduce_p95", "recovery")


def grade(name: str, value: float | None, healthy: float, critical: float) -> Grade:
    if value is None:
        return "not measured"
    if value == healthy and (name in HEALTHY_AT_ITS_LIMIT or value == 0):
        return "healthy"
    sign = -1 if name in HIGHER_IS_BETTER else 1
    if sign * value > sign * critical:
        return "critical"
    return "healthy" if sign * value < sign * healthy else "warning"


@dataclass(frozen=True)
class Assessment:
    """Of one set of settings. `grades` and `criteria` are rows of the report."""

    grades: list[dict[str, Any]]
    criteria: list[dict[str, Any]]

    @property
    def missed(self) -> dict[str, bool]:
        """The measures that are not healthy, and whether each is critical."""
        rows = [row for row in self.grades if row["grade"] in ("warning", "critical")]
        missed = {row["measure"]: row["grade"] == "critical" for row in rows}
        return missed | {row["measure"]: True for row in self.criteria if not row["met"]}

    def is_critical(self, *measures: str) -> bool:
        return any(map(self.missed.get, measures))

    @property
    def is_clearly_healthy(self) -> bool:
        """Whether that holds at both ends of every interval."""
        ends = (
            grade(row["measure"], row[end], row["healthy"], row["critical"])
            for row in self.grades
            for end in ("low", "high")
        )
        return self.badness == (0, 0) and not {"warning", "critical"} & set(ends)

    @property
    def badness(self) -> tuple[int, int]:
        grades = [row["grade"] for row in self.grades]
        failed = sum(not row["met"] for row in self.criteria) + grades.count("critical")
        doubtful = sum(row["met"] and not row["certain"] for row in self.criteria)
        return failed, doubtful + grades.count("warning")


def _grade_row(
    name: str, sources: Mapping[str, Mapping[str, Estimate]], band: tuple[float, float]
) -> dict[str, Any]:
    """By the source that does worse."""
    known = {source: found[name] for source, found in sources.items() if name in found}
    worse = min if name in HIGHER_IS_BETTER else max
    source = worse(known, key=lambda each: known[each].value, default=None)
    value, low, high = known[source] if source else (None, None, None)
    healthy, critical = band
    figures = {"value": value, "low": low, "high": high, "healthy": healthy, "critical": critical}
    row = {"measure": name, "grade": grade(name, value, healthy, critical), "source": source}
    if name not in IN_NANOSECONDS:
        return row | figures
    return row | {"measure": f"{name}_ns"} | {k: v and 1e9 * v for k, v in figures.items()}


def _criteria(sign_off: SignOff, thresholds: Thresholds, has_pfc: bool) -> list[dict[str, Any]]:
    limits = thresholds.limits()
    tests: dict[str, Callable[[Any], bool]] = {
        "gpu_utilisation": lambda value: value > limits["gpu_utilisation"] and sign_off.finishes,
        "lost_frames": lambda value: round(value) <= limits["lost_frames"],
        "loss_ratio": lambda value: value < limits["loss_ratio"] or value == 0,
        "pause_ratio": lambda value: value < limits["pause_ratio"] or value == 0,
    }
    del tests["lost_frames" if sign_off.samples[0].is_uet else "loss_ratio"]
    if not has_pfc:
        del tests["pause_ratio"]
    rows = []
    for name, meets in tests.items():
        found = sign_off.measures[name]
        outcomes = {bool(meets(each)) for each in found if each is not None}
        row = {"measure": name, "met": bool(meets(found.value)), "certain": len(outcomes) == 1}
        rows.append(row | found._asdict() | {"limit": limits[name]})
    return rows


def assess(
    sign_off: SignOff,
    beside: Run | None,
    thresholds: Thresholds,
    failure: LinkFailure | None = None,
) -> Assessment:
    """`beside` is the scenario's own traffic, where the job is a stand-in."""
    sources = {"sign-off": sign_off.measures}
    if beside:
        sources["design load"] = estimates([beside])
        sources["design load"].pop(HIGH_IS_GOOD, None)
    if failure and failure.is_comparable:
        sources["link failure"] = {"recovery": Estimate(failure.recovery)}
    is_uet, has_pfc = sign_off.samples[0].is_uet, sign_off.samples[0].has_pfc
    bands = thresholds.bands(is_uet, has_pfc)
    grades = [_grade_row(name, sources, band) for name, band in bands.items()]
    criteria = _criteria(sign_off, thresholds, has_pfc)
    for row in (*grades, *criteria):
        if row.get("source") == "link failure" and failure and not failure.recovers:
            row |= {"grade": "critical", "value": None}
        if row["measure"] == HIGH_IS_GOOD and stepped_jobs(sign_off.samples[0].result):
            row["of_ideal"] = True
    return Assessment(grades, criteria)
