"""Interleaved timing and Markdown tables, for all the benchmarks."""

import gc
import inspect
import statistics
import subprocess
import sys
import time
from collections import namedtuple

Finished = namedtuple("Finished", "seconds megabytes output")


async def race(entrants, seconds=0.25, laps=7):
    """Return the median seconds per call of each async function, taking turns."""
    times = {name: [] for name in entrants}
    for _ in range(laps + 1):
        for name, call in entrants.items():
            gc.collect()
            calls, start = 0, time.perf_counter()
            while (spent := time.perf_counter() - start) < seconds or not calls:
                await call()
                calls += 1
            times[name].append(spent / calls)
    return {name: statistics.median(each[1:]) for name, each in times.items()}


def timed(function, *args, repeats=1, **settings):
    """Return the least seconds that a call took, and what it returned."""
    best, value = float("inf"), None
    for _ in range(repeats):
        start = time.perf_counter()
        value = function(*args, **settings)
        best = min(best, time.perf_counter() - start)
    return best, value


def table(header, rows):
    """Print a Markdown table."""
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)


def megabytes(field="VmHWM"):
    """Return this process's peak memory, or with VmRSS its present one. Linux only."""
    with open("/proc/self/status", encoding="ascii") as status:
        return next(int(line.split()[1]) for line in status if field in line) // 1024


def in_fresh_process(code, **settings):
    """Run Python code by itself; return its time, start-up included, and peak memory."""
    report = "import atexit; atexit.register(lambda: print(megabytes()))"
    command = [
        sys.executable,
        "-c",
        f"{inspect.getsource(megabytes)}\n{report}\n{code}",
    ]
    seconds, done = timed(
        subprocess.run, command, stdout=subprocess.PIPE, check=True, **settings
    )
    output, _, peak = done.stdout.decode().rstrip().rpartition("\n")
    return Finished(seconds, int(peak), output)
