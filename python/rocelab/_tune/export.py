"""Tuned settings as the files that a fabric takes."""

import json
from pathlib import Path

from .._connectx import write
from .._connectx.registers import Units
from .._core import InputError
from .._sonic.export import Tables, tables_of
from .._spec.scenario import Scenario
from .._spec.toml import toml_text

FILES = ("tuned.toml", "sonic.json", "mlxconfig.sh")
USUAL_DEVICE = "mlx5_0"


def sonic_ecn(scenario: Scenario) -> Tables:
    """Only the marking of the lossless queues, so that loading it changes nothing else."""
    tables = tables_of(scenario._job(), None)
    marking = {key: row for key, row in tables["QUEUE"].items() if "wred_profile" in row}
    lossless = [
        key
        for key in marking
        if tables["BUFFER_QUEUE"][key]["profile"] == "egress_lossless_profile"
    ]
    queues = {key: {"wred_profile": marking[key]["wred_profile"]} for key in lossless or marking}
    return {"WRED_PROFILE": tables.get("WRED_PROFILE", {}), "QUEUE": queues}


def mlxconfig_script(scenario: Scenario, device: str) -> str:
    """Says in a comment why, if a ConnectX NIC cannot have these settings."""
    write.check_device(device)
    dump = scenario.nic and scenario.nic.connectx
    notes: list[str] = []
    try:
        units = Units(dump.byte_reset_unit if dump else None, notes)
        settings = write.settings_of(scenario._job().core.nic)
        command = write.mlxconfig(settings, units, device, (dump and dump.port) or 1)
    except InputError as error:
        notes, command = [f"nothing to set: {error}"], ""
    return "".join(f"# {line}\n" for note in notes for line in note.splitlines()) + command


def write_settings(scenario: Scenario, device: str, scratch: Path, directory: Path) -> None:
    """The files lie in `scratch` for now, and in `directory` later."""
    texts = (
        toml_text(scenario, directory),
        json.dumps(sonic_ecn(scenario), indent=4) + "\n",
        mlxconfig_script(scenario, device),
    )
    for name, text in zip(FILES, texts, strict=True):
        (scratch / name).write_text(text, encoding="utf-8")
