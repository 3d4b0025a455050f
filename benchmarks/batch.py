"""A batch against a stub with 100 ms of latency: python -m benchmarks.batch"""

import tempfile
from pathlib import Path

from benchmarks.interfaces import command
from benchmarks.timing import table
from tests.kit import judges
from tests.stub import Stub, votes

LATENCY, WAVES = 0.1, 150


def main():
    """Time the whole command, with three judges, beside what its concurrency allows."""
    rows = []
    for concurrency in (1, 8, 16, 32):
        with tempfile.TemporaryDirectory() as name, Stub(votes("yes", LATENCY)) as stub:
            panel, asked, count = (
                Path(name, "p.toml"),
                Path(name, "q.csv"),
                WAVES * concurrency,
            )
            panel.write_text(judges(stub.url), "utf-8")
            asked.write_text("question\n" + "Is it so?\n" * count, "utf-8")
            out = Path(name, "out.csv")
            took = command(
                "batch", panel, asked, "--out", out, "--concurrency", concurrency
            ).seconds
            assert len(stub.requests) == 3 * count
        rows.append(
            [concurrency, count, f"{took:.1f} s", f"{took / WAVES / LATENCY:.2f}x"]
        )
    table(
        ["Concurrency", "Questions", "Time", f"Of the ideal {WAVES * LATENCY:.0f} s"],
        rows,
    )


if __name__ == "__main__":
    main()
