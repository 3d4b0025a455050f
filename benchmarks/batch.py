"""What a batch of model calls costs: python -m benchmarks.batch [--inspect PYTHON]

Each entrant is a whole process that asks three judges about every row and writes the
winners. Its start-up counts. PYTHON is an interpreter that has inspect_ai and openai.
"""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
from collections import namedtuple
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from pathlib import Path

from benchmarks.judges.server import JUDGES, LATENCY, opinion
from benchmarks.timing import table, timed
from tests.kit import ROOT, eventually, free_port, is_listening, rows, running

ROWS_AT_ONCE = 64  # so 192 calls
WAVES = 150
OURS = "`consensus batch`, with its journal"
QUESTION = "Ticket {}: I cannot log in. Reply: Use the link under the form. Is it good?"

Job = namedtuple("Job", "url questions out at_once")
Cost = namedtuple("Cost", "seconds processor_seconds")


def ours(job, setting=""):
    """Write a panel file, and return the command that runs it."""
    panel = job.out.with_name("panel.toml")
    seats = "".join(
        f'[[agents]]\nid = "{name}"\nkind = "llm"\nmodel = "{name}"\n'
        f'base_url = "{job.url}"\nconcurrency = {job.at_once}\n{setting}\n'
        for name in JUDGES
    )
    panel.write_text(f'options = ["yes", "no"]\n{seats}', "utf-8")
    line = [sys.executable, "-m", "consensus", "batch", panel, job.questions]
    return [*line, "--out", job.out, "--concurrency", job.at_once]


def peer(python, module, *more):
    """Return an entrant that is a program in benchmarks.judges."""
    return lambda job: [python, "-m", f"benchmarks.judges.{module}", *job, *more]


def children_seconds():
    """Return the processor time of the processes that have ended."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def calls_since(port):
    """Return the calls that the server has had since it was last asked."""
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("GET", "/calls")
        return json.load(connection.getresponse())


def run(entrant, port, count, at_once):
    """Return what an entrant took over ``count`` rows, once its work has been checked."""
    with tempfile.TemporaryDirectory() as folder:
        url = f"http://127.0.0.1:{port}/v1"
        job = Job(url, Path(folder, "rows.csv"), Path(folder, "out.csv"), at_once)
        lines = ["question", *map(QUESTION.format, range(count))]
        job.questions.write_text("\n".join(lines), "utf-8")
        line, before = list(map(str, entrant(job))), children_seconds()
        seconds, done = timed(subprocess.run, line, cwd=ROOT, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        cost = Cost(seconds, children_seconds() - before)
        winners = [row["winner"] for row in rows(job.out)]
    votes = ([opinion(judge, number) for judge in JUDGES] for number in range(count))
    assert winners == list(map(statistics.mode, votes))
    assert calls_since(port) == len(JUDGES) * count
    return cost


def processor_time(port, entrants, count, laps):
    """Print each entrant's median processor time for a call. They take turns."""
    times = {name: [] for name in entrants}
    for _ in range(laps):
        for name, entrant in entrants.items():
            cost = run(entrant, port, count, ROWS_AT_ONCE)
            times[name].append(cost.processor_seconds / count / len(JUDGES))
    each = {name: statistics.median(seconds) for name, seconds in times.items()}
    table(
        ["Entrant", "ms a call", "Calls a processor-second", "Ours is"],
        [
            [name, f"{1000 * s:.2f}", f"{1 / s:,.0f}", f"{s / each[OURS]:.1f}x"]
            for name, s in each.items()
        ],
    )


def wall_time(port, concurrencies):
    """Print the whole command's time beside what its concurrency allows."""
    ideal, results = WAVES * LATENCY, []
    for at_once in concurrencies:
        took = run(ours, port, WAVES * at_once, at_once).seconds
        results.append(
            [at_once, WAVES * at_once, f"{took:.1f} s", f"{took / ideal:.2f}x"]
        )
    table(["Concurrency", "Rows", "Time", f"Of the ideal {ideal:.0f} s"], results)


def main():
    """Start the server, and run everyone against it."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--inspect", metavar="PYTHON")
    parser.add_argument("--rows", type=int, default=2000)
    parser.add_argument("--laps", type=int, default=3)
    parser.add_argument("--concurrency", type=int, nargs="*", default=[1, 8, 32])
    given = parser.parse_args()
    entrants = {
        OURS: ours,
        "the same, streamed": partial(ours, setting="stream = true"),
        "`gather` on the openai SDK": peer(sys.executable, "by_hand"),
        "the same, with its aiohttp client": peer(sys.executable, "by_hand", "aiohttp"),
    }
    if given.inspect:
        entrants["inspect_ai"] = peer(given.inspect, "on_inspect")
    port = free_port()
    with running(sys.executable, "-m", "benchmarks.judges.server", port):
        eventually(lambda: is_listening(port))
        processor_time(port, entrants, given.rows, given.laps)
        wall_time(port, given.concurrency)


if __name__ == "__main__":
    main()
