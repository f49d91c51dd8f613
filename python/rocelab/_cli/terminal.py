"""What commands print."""

import json
import signal
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from rocelab._base import signals
from rocelab._base.files import read_json
from rocelab._core import InputError

QUIET_SECONDS = 0.5
LOG_EVERY_SECONDS = 10


def warn(messages: Iterable[str]) -> None:
    for message in messages:
        print(f"warning: {message}", file=sys.stderr)


def print_fields(rows: Iterable[tuple[str, str]]) -> None:
    """Labels in a column, and their texts beside them, wrapped to a terminal's width."""
    rows = [(label, "".join(c if c.isprintable() else "?" for c in text)) for label, text in rows]
    margin = max(len(label) for label, _ in rows) + 2
    for label, text in rows:
        line = f"{label:<{margin}}{text}"
        indent = margin + len(text) - len(text.lstrip())
        print(_wrapped(line, margin, indent) if sys.stdout.isatty() else line.rstrip())


def _wrapped(line: str, margin: int, indent: int) -> str:
    import shutil
    import textwrap

    width = max(shutil.get_terminal_size().columns, margin + 20)
    return textwrap.fill(line, width, subsequent_indent=" " * indent)


def show(record: object, rows: Iterable[tuple[str, str]], *, as_json: bool) -> None:
    if as_json:
        print(json.dumps(record, indent=2))
    else:
        print_fields(rows)


def _bar(stack: ExitStack) -> Callable[[float], None]:
    from rich.console import Console
    from rich.progress import Progress

    bar = stack.enter_context(Progress(console=Console(stderr=True), transient=True))
    task = bar.add_task("Simulating", total=1)
    return lambda share: bar.update(task, completed=share)


def _log_line(share: float) -> None:
    print(f"{share:.0%} of all bytes delivered", file=sys.stderr)


@contextmanager
def progress() -> Iterator[Callable[[float, float], bool]]:
    """Yields the solver's callback. It shows a bar on a terminal, and a line now and then in a log.

    Ctrl-C or SIGTERM ends the run, so that what was simulated so far is still reported.
    """
    on_terminal = sys.stderr.isatty()
    due = time.monotonic() + (QUIET_SECONDS if on_terminal else LOG_EVERY_SECONDS)
    show: Callable[[float], None] | None = None
    interrupted = obeyed = False

    def interrupt(_number: int) -> None:
        nonlocal interrupted
        interrupted = True
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a second Ctrl-C does not wait

    def report(share: float, _simulated_seconds: float) -> bool:
        nonlocal due, show, obeyed
        if time.monotonic() >= due:
            show = show or (_bar(stack) if on_terminal else _log_line)
            show(share)
            due += 0 if on_terminal else LOG_EVERY_SECONDS
        obeyed = interrupted
        return not obeyed

    with ExitStack() as stack:
        stack.enter_context(signals.handling(signals.STOPPING, interrupt))
        yield report
    if interrupted and not obeyed:  # it came too late for the solver
        raise KeyboardInterrupt


def may_save(status: str, record: Path) -> bool:
    """An interrupted run does not replace an earlier one that came to its end."""
    if status != "interrupted" or not record.exists():
        return True
    with suppress(InputError, AttributeError):
        if read_json(record).get("status") == "interrupted":
            return True
    warn([f"{record.parent} keeps its earlier result, since this run was interrupted"])
    return False


def files_written(folder: Path | None, saved: bool) -> str:
    return str(folder) if saved else "none written" if folder else "none written; use --out DIR"
