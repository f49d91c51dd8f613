"""One training step of the largest models under `--solver auto`, as whole processes.

python bench/large_models.py
"""

import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from measure import ROCELAB, Targets, measure, print_table

HEADER = ("Job", "Step", "Lost to the fabric", "CPU, memory", "Target")
MODELS = Path(__file__).parents[1] / "examples/models"
JOBS = {
    "Llama 3 405B on 16,384 GPUs": "llama405b.toml",
    "DeepSeek-V3 on 2,048 GPUs at 2:1, adaptive routing": "deepseek_v3.toml",
}
MOST_SECONDS = 60
MOST_MEGABYTES = 4000


def steps(targets: Targets) -> Iterator[Sequence[str]]:
    for label, name in JOBS.items():
        usage = measure(ROCELAB, "run", MODELS / name, "--solver", "auto", "--json")
        summary = json.loads(usage.output)
        step, lost = summary["step_time_ns"], summary["fabric_loss_ns"]
        holds = usage.cpu_seconds < MOST_SECONDS and usage.peak_megabytes < MOST_MEGABYTES
        yield label, f"{step / 1e9:.2f} s", f"{lost / step:.1%}", str(usage), targets.verdict(holds)


def print_tables(targets: Targets) -> None:
    print_table(HEADER, steps(targets))


if __name__ == "__main__":
    verdicts = Targets()
    print_tables(verdicts)
    sys.exit(verdicts.missed)
