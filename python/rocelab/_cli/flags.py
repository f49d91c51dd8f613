"""Between settings and the options named after them."""

import argparse
from collections.abc import Iterable
from typing import Any


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def given(options: argparse.Namespace, names: Iterable[str]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(options, name)) is not None}
