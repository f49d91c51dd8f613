"""Finding the files of a Chakra trace, which has one for each rank."""

import re
from pathlib import Path

from rocelab._core import InputError

NAME = r"(?ia)(?P<prefix>.*?)(?:(?:^|[._-])(?P<rank>\d{1,9}))?\.et(?:\.gz)?"


def traces_in(folder: Path) -> dict[str, list[tuple[int, Path]]]:
    """The ranks and files of each prefix. A file whose name has no rank is rank 0."""
    found: dict[str, list[tuple[int, Path]]] = {}
    for file in sorted(folder.iterdir()):
        # macOS leaves a hidden twin beside each file that it packs.
        if (name := re.fullmatch(NAME, file.name)) and not file.name.startswith("._"):
            found.setdefault(name["prefix"], []).append((int(name["rank"] or 0), file))
    return found


def _listed(path: Path) -> list[tuple[int, Path]]:
    if path.is_file():
        name = re.fullmatch(NAME, path.name)
        if not name or not name["rank"]:
            return [(0, path)]
        return traces_in(path.parent).get(name["prefix"], [(0, path)])
    if beside := traces_in(path.parent).get(re.sub(r"[._-]$", "", path.name)):
        return beside
    inside = traces_in(path) if path.is_dir() else {}
    if len(inside) > 1:
        first, second, *_ = inside
        raise InputError(
            f"{path}: it has several traces, such as {first!r} and {second!r}; "
            "add the prefix of one to the path"
        )
    if not inside:
        pattern = path / "PREFIX" if path.is_dir() else path
        raise InputError(f"{path}: there is no trace, whose files would be {pattern}.RANK.et")
    return next(iter(inside.values()))


def rank_files(path: Path) -> dict[int, Path]:
    """`path` is the files' prefix, their folder, or one of them. Some ranks may be missing."""
    files: dict[int, Path] = {}
    try:
        listed = _listed(path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    for rank, file in sorted(listed):
        if files.setdefault(rank, file) != file:
            raise InputError(f"rank {rank} has two files, {files[rank]} and {file.name}")
    return files
