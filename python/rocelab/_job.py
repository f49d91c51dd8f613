"""A scenario in the solver's own form, ready to run."""

from dataclasses import dataclass, field
from pathlib import Path

from . import _core


@dataclass
class Job:
    core: _core.Scenario = field(default_factory=_core.Scenario)
    source: str = ""  # the file to name in messages
    warnings: list[str] = field(default_factory=list)
    ns3_outputs: tuple[str, str] | None = None  # the names of the FCT and PFC files

    @classmethod
    def from_ns3(cls, config: Path) -> "Job":
        core, fct, pfc, warnings = _core.read_ns3(config)
        return cls(core, str(config), warnings, (fct.name, pfc.name))

    @classmethod
    def read(cls, path: Path) -> "Job":
        if not is_toml(path):
            return cls.from_ns3(path)
        from ._spec.scenario import read_toml

        return read_toml(path)._job()

    def warn(self, message: str) -> None:
        self.warnings.append(f"{self.source}: {message}" if self.source else message)


def is_toml(path: Path) -> bool:
    return path.suffix.lower() == ".toml"
