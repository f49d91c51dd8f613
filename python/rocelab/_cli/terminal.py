"""What commands print."""

import signal
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager

QUIET_SECONDS = 0.5
LOG_EVERY_SECONDS = 10


def warn(messages: Iterable[str]) -> None:
    for message in messages:
        print(f"warning: {message}", file=sys.stderr)


def print_fields(rows: Iterable[tuple[str, str]]) -> None:
    from rich.console import Console
    from rich.table import Table

    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold", no_wrap=True)
    table.add_column(overflow="fold")
    for row in rows:
        table.add_row(*row)
    width = None if sys.stdout.isatty() else 200
    console = Console(markup=False, highlight=False, emoji=False, width=width)
    with console.capture() as output:
        console.print(table)
    print("\n".join(line.rstrip() for line in output.get().splitlines()))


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

    Ctrl-C makes it end the run, so that what was simulated so far is still reported.
    """
    on_terminal = sys.stderr.isatty()
    due = time.monotonic() + (QUIET_SECONDS if on_terminal else LOG_EVERY_SECONDS)
    show: Callable[[float], None] | None = None
    interrupted = False

    def interrupt(*_: object) -> None:
        nonlocal interrupted
        interrupted = True
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a second one does not wait

    def report(share: float, _simulated_seconds: float) -> bool:
        nonlocal due, show
        if time.monotonic() >= due:
            show = show or (_bar(stack) if on_terminal else _log_line)
            show(share)
            due += 0 if on_terminal else LOG_EVERY_SECONDS
        return not interrupted

    with ExitStack() as stack:
        stack.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, interrupt))
        yield report
