"""Copying a table in each format: rows a second, and memory at two sizes.

Run it with ``python -m benchmarks.tables``.
"""

import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from consensus.files.tables import create_table, open_table

FORMATS = ("csv", "tsv", "jsonl", "parquet", "xlsx")
SIZES = (10_000, 100_000)


def generate(path: Path, rows: int) -> None:
    """Write rows of about 500 characters, each unlike the others."""
    with create_table(path, ["id", "prompt", "first", "second", "score"]) as writer:
        for n in range(rows):
            texts = {
                name: f"{name} {n}, " * 12 for name in ("prompt", "first", "second")
            }
            writer.write({"id": n, **texts, "score": n / 7})


def copy(path: Path) -> tuple[float, float]:
    """Copy a table as a batch does. Return the seconds, and the peak memory in MB."""
    start = time.perf_counter()
    with open_table(path, ["prompt"], snapshot=True) as table:
        out, copied = path.with_stem("out"), {name: name for name in table.header}
        with create_table(out, table.header, source=table, copied=copied) as writer:
            for row in table:
                writer.write(row)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return time.perf_counter() - start, peak


def main() -> None:
    """Measure each copy in a process of its own."""
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh,
    ):
        for kind in FORMATS:
            for rows in SIZES:
                path = Path(folder, f"in.{kind}")
                fresh.submit(generate, path, rows).result()
                seconds, peak = fresh.submit(copy, path).result()
                print(
                    f"{kind:8}{rows:8,} rows{rows / seconds:10,.0f} a second{peak:6.0f} MB"
                )


if __name__ == "__main__":
    main()
