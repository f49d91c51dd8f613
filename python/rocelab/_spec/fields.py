"""The types of a scenario's values.

Validation and dumping take a context: the folder of the file that is being read or written, or
None for values that come from Python.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from numbers import Real
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    SerializationInfo,
    ValidationInfo,
)

from .. import _core


def _reader(parse: Callable[[str], float], *, bare_in_files: bool = False) -> PlainValidator:
    def read(value: object, info: ValidationInfo) -> float:
        # In a file, `speed = 400` or `delay = 1` is far likelier a slip than bit/s or seconds.
        bare_allowed = bare_in_files or info.context is None
        if bare_allowed and isinstance(value, Real) and not isinstance(value, bool):
            with suppress(OverflowError):
                return float(value)
        return parse(str(value))

    return PlainValidator(read)


def _writer(
    parse: Callable[[str], float], show: Callable[[float, int], str], unit: str
) -> PlainSerializer:
    def write(value: float) -> str:
        text = show(value, 13)
        return text if parse(text) == value else f"{value!r}{unit}"

    return PlainSerializer(write, when_used="json")


Time = Annotated[
    float | str, _reader(_core.parse_time), _writer(_core.parse_time, _core.format_time, "s")
]
Size = Annotated[
    float | str,
    _reader(_core.parse_size, bare_in_files=True),
    _writer(_core.parse_size, _core.format_size, "B"),
]
Rate = Annotated[
    float | str, _reader(_core.parse_rate), _writer(_core.parse_rate, _core.format_rate, "bps")
]
Length = Annotated[
    float | str, _reader(_core.parse_length), _writer(_core.parse_length, _core.format_length, "m")
]


def _no_flag(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError(f"{str(value).lower()} is not a number")
    return value


Number = Annotated[float, BeforeValidator(_no_flag)]
Count = Annotated[int, Field(ge=0, lt=2**31), BeforeValidator(_no_flag)]
Priority = Annotated[int, Field(ge=0, le=7), BeforeValidator(_no_flag)]
Dscp = Annotated[int, Field(ge=0, le=63), BeforeValidator(_no_flag)]
Seed = Annotated[int, Field(ge=0, lt=2**63), BeforeValidator(_no_flag)]


def keyword(value: Any) -> Any:
    """Takes `Leaf_Spine` for `leaf-spine`."""
    if not isinstance(value, str):
        return value
    return value.strip().lower().replace("_", "-").replace(" ", "-")


Keyword = BeforeValidator(keyword)


def _as_list(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


OneOrMany = BeforeValidator(_as_list)


def _resolve(path: Path, info: ValidationInfo) -> Path:
    return Path(info.context or ".", path).absolute()


def _relative(path: Path, info: SerializationInfo) -> str:
    return os.path.relpath(path, info.context) if info.context else str(path)


File = Annotated[Path, AfterValidator(_resolve), PlainSerializer(_relative, when_used="json")]
