"""Sections as TOML files that state their version."""

import sys
from collections.abc import Iterable
from pathlib import Path

from rocelab._base.files import at_place, read_text, replacing_file
from rocelab._core import InputError

from .base import S, Section

FORMAT_VERSION = 1


def is_toml(path: Path) -> bool:
    return path.suffix.lower() == ".toml"


def read_section(kind: type[S], path: Path) -> S:
    # Only now, since it is a twentieth of the start of a run of ns-3's files.
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib

    text = read_text(path)
    with at_place(path):
        try:
            settings = tomllib.loads(text)
        except (ValueError, RecursionError) as error:
            raise InputError(str(error)) from None
        version = next((settings.pop(key) for key in settings if key.lower() == "version"), 1)
        if str(version) != str(FORMAT_VERSION):
            raise InputError(
                f"version is {version!r}, but this release reads up to {FORMAT_VERSION}"
            )
        return kind._read(settings, path.absolute().parent)


def check_name(path: Path, what: str) -> None:
    if not is_toml(path):
        raise InputError(f"{path}: the name of a {what} file must end in .toml")


def toml_text(section: Section, folder: Path) -> str:
    """For a file in `folder`, to which its paths are relative."""
    import tomli_w

    return tomli_w.dumps({"version": FORMAT_VERSION, **section._dump(folder.absolute())})


def write_section(section: Section, path: Path, comments: Iterable[str] = ()) -> None:
    text = "".join(f"# {line}\n" for line in comments) + toml_text(section, path.parent)
    with replacing_file(path) as file:
        file.write_text(text, encoding="utf-8")
