"""The `rocelab` command as a process of its own, where start-up would outlast many a run."""

import gc
import os
import sys

gc.set_threshold(500_000)  # before the imports, which make many objects and no garbage

from ._cli import main  # noqa: E402
from ._core import prefer_huge_pages  # noqa: E402


def script() -> int:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # idle threads spin
    if sys.argv[1:2] == ["run"]:
        prefer_huge_pages()
    status = main()
    gc.freeze()  # spares a last collection
    return status


if __name__ == "__main__":
    raise SystemExit(script())
