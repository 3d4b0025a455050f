"""A batch's own time and memory, with five rule agents: python -m benchmarks.rerun"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import table
from tests.kit import ROOT

SEAT = '[[agents]]\nid = "a{}"\nkind = "static"\nweight = {}\nopinion = "{}"\n'
OPINIONS = "yes", "no", "yes", "yes", "no"
RUNS = {
    "first run": ((5, 4, 3, 2, 1), []),
    "other weights": ((6, 4, 3, 2, 2), []),
    "with every output": (
        (5, 4, 3, 2, 1),
        ["--votes", "v.csv", "--review", "r.csv", "--report", "r.html"],
    ),
}


def measure(folder, weights, more):
    """Run the command; return its seconds of processor time and its peak megabytes."""
    seats = "".join(map(SEAT.format, range(5), weights, OPINIONS))
    (folder / "p.toml").write_text(f'options = ["yes", "no"]\n{seats}', "utf-8")
    line = [sys.executable, "-m", "consensus", "batch", "p.toml", "q.csv"]
    with subprocess.Popen(
        [*line, "--out", "o.csv", *more],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        stdout=subprocess.DEVNULL,
    ) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024


def main(sizes):
    """Print a line for each size and run."""
    lines = []
    for size in sizes:
        with tempfile.TemporaryDirectory() as scratch:
            rows = "".join(f"r{n},Is statement {n} right?\n" for n in range(size))
            Path(scratch, "q.csv").write_text(f"id,question\n{rows}", "utf-8")
            for name, run in RUNS.items():
                seconds, peak = measure(Path(scratch), *run)
                lines.append([f"{size:,}", name, f"{seconds:.1f}", peak])
    table(["Rows", "Run", "Processor seconds", "Peak MB"], lines)


if __name__ == "__main__":
    main(list(map(int, sys.argv[1:])) or [10_000, 100_000])
