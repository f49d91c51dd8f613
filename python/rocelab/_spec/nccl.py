"""NCCL's variables, as a table or as a block of a shell script."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from .fields import Codec, shown

VARIABLE = r"(?s)(?:--?\w+=)?([NR]CCL_\w+)(?:=(.*?);?)?"

BEFORE_ANOTHER = r"(?:[,;]|&&)(?=\w+=|export$)"  # as in `srun --export=ALL,A=1,B=2`


def variables_in(block: str) -> dict[str, str]:
    """Takes `export A=1`, `-x A=1` and the like. As in a shell, the last value counts."""
    import shlex

    variables = {}
    words = shlex.split(re.sub(r"\\\r?\n", " ", block), comments=True)
    for word in (part for each in words for part in re.split(BEFORE_ANOTHER, each)):
        if found := re.fullmatch(VARIABLE, word.removesuffix(":")):
            if not found[2]:
                raise ValueError(f"{found[1]} has no value; write it as {found[1]}=value")
            variables[found[1]] = found[2]
    if block.strip() and not variables:
        raise ValueError(f"{shown(block)} sets no variable whose name begins with NCCL_")
    return variables


def _text(name: object, value: object) -> str:
    if isinstance(value, bool):
        return str(int(value))
    if isinstance(value, list | tuple):
        return ",".join(_text(name, each) for each in value)
    if not isinstance(value, str | int):
        raise ValueError(f"{name} must be a whole number or text, not {shown(value)}")
    return str(value).strip()


def _read(value: object, _: Path | None) -> dict[str, str]:
    if isinstance(value, str):
        return variables_in(value)
    if not isinstance(value, Mapping):
        raise ValueError(f"expected a table of variables or a block of text, not {shown(value)}")
    return {str(name).strip(): _text(name, v) for name, v in value.items() if v is not None}


Variables = Annotated[
    dict[str, str],
    Codec(
        _read,
        lambda variables, _: dict(variables),
        lambda variables, _: " ".join(f"{name}={value}" for name, value in variables.items()),
        takes=str | Mapping[str, Any],
    ),
]
