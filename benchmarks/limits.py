"""Try each stated limit under a cap on memory and time: python -m benchmarks.limits

It needs Linux and 6 GB of free disk. Add ``quick`` for only the trials of a few seconds.
"""

import asyncio
import json
import random
import resource
import sys
import tempfile
from functools import partial
from itertools import chain
from pathlib import Path

from benchmarks.interfaces import command
from benchmarks.timing import table
from consensus import Agent, simulate
from consensus.files.tables import create_table

GIGABYTES, SECONDS = 8, 300
STATIC = '[[agents]]\nid="{}"\nkind="static"\nopinion="{}"\n'
PAIRWISE = """
template = "{{ first }} or {{ second }}?"
options = ["A", "B"]
swap = { A = "first", B = "second" }
agents = [{ id = "a", kind = "python", callable = "benchmarks.features:Longer" }]
"""


class Thinker(Agent):
    """Takes a virtual second to vote."""

    async def respond(self, call):
        await asyncio.sleep(1)
        return self.initial_opinion


def crowd_of_tasks(seed):
    """Simulate three rounds among as many agents as the manual allows."""
    agents = [Thinker(str(number), 1, "ABC"[number % 3]) for number in range(100_000)]
    return simulate(agents, ["A", "B", "C"], seed, delay=0.1, drop=0.1)


def cap_memory():
    """Run in the child, before the command."""
    resource.setrlimit(resource.RLIMIT_AS, (GIGABYTES << 30, GIGABYTES << 30))


def write(folder, name, head, lines=()):
    """Write a text file, and return its path."""
    with open(folder / name, "w", encoding="utf-8") as stream:
        stream.write(head)
        stream.writelines(lines)
    return folder / name


def batch_trials(folder):
    """Yield a name and a command line for each quick limit of a batch."""
    file = partial(write, folder)
    seat = 'options=["A","B"]\n' + STATIC.format("a", "A")

    def batch(panel, rows, out, *more):
        return ["batch", file("p.toml", panel), rows, "--out", folder / out, *more]

    cells = f"{'x' * 4_999_990},{'y' * 4_999_980}\n"
    rows = file("q.csv", "first,second\n", [cells] * 5)
    line = batch(PAIRWISE, rows, "long.csv", "--report", folder / "r.html")
    yield "batch: a template and a swap, on questions of 10 million", line
    names = [f"c{number}" for number in range(16_384)]
    with create_table(rows := folder / "q.xlsx", names) as sheet:
        for number in range(10):
            sheet.write(dict.fromkeys(names, number))
    template = 'template="' + " ".join("{{ " + name + " }}" for name in names) + '"\n'
    line = batch(template + seat, rows, "columns.csv")
    yield "batch: 16,384 xlsx columns, all in the template", line
    rows = file("q.csv", "Title\n" * 49 + "question\n", ["Q\n"] * 100)
    line = batch(seat + "count=1000", rows, "count.xlsx", "--report", folder / "r.html")
    yield "batch: a `count` of 1,000, on 100 rows with the header on line 50", line
    rows = file("q.csv", "question\n", (f"Q{number}\n" for number in range(5000)))
    line = batch(seat, rows, "at-once.csv", "--concurrency", 1000)
    yield "batch: 1,000 rows at once", line


def study_trials(folder):
    """Yield the same for the quick limits of calibration and sweeps."""
    rng, file = random.Random(0), partial(write, folder)

    def calibrate(votes, truths):
        votes = file("v.csv", "item,voter,vote\n", votes)
        truth = file("t.csv", "item,truth\n", truths)
        return ["calibrate", votes, "--truth", truth, "--out", folder / "w.json"]

    votes = (
        f"{item},{voter},L{item % 50 if rng.random() < 0.7 else rng.randrange(50)}\n"
        for item in range(2000)
        for voter in range(5)
    )
    line = calibrate(votes, (f"{item},L{item % 50}\n" for item in range(2000)))
    yield "calibrate: a closed set of 50 labels", line
    crowd = range(100_000)
    votes = (
        f"{n // 5},{n},{'AB'[(n // 5 + (rng.random() < 0.2)) % 2]}\n" for n in crowd
    )
    line = calibrate(votes, (f"{item},{'AB'[item % 2]}\n" for item in range(20_000)))
    costs = file("c.csv", "voter,cost\n", (f"{n},{1 + n % 9}\n" for n in crowd))
    yield "calibrate: costs for 100,000 voters", [*line, "--costs", costs]
    sizes, chances = list(range(1, 31)), [number / 30 for number in range(30)]
    grid = f"repeats=5\n[grid]\noptions=26\nsize={sizes}\ncompetence={chances}"
    outputs = ["--out", folder / "runs.xlsx", "--plot", folder / "runs.png"]
    line = ["sweep", file("s.toml", grid), *outputs, "--jobs", 1]
    yield "sweep: 26 options, and a plot of 30 lines", line


def long_trials(folder):
    """Yield the same for the limits that take minutes in all."""
    rng, out = random.Random(0), ["--out", folder / "out"]
    file = partial(write, folder)
    one = file("one.toml", 'options=["A","B"]\n' + STATIC.format("a", "A"))
    huge = file("q.csv", "question\n", ["x" * 9_999_990 + "\n"] * 199)
    yield "batch: 2,000 MB, in cells of 10 million", ["batch", one, huge, *out]
    options = "|".join(["A", *map(str, range(9999))])
    wide = file("q.csv", "question,options\n", [f"Q,{options}\n"] * 100)
    yield "batch: 10,000 options", ["batch", one, wide, "--out", folder / "wide"]
    seats = (STATIC.format(number, "AB"[number % 3 // 2]) for number in range(410_000))
    yield "run: a panel file of 20 MB", [
        "run",
        file("p.toml", 'question="?"\n', seats),
        "--json",
    ]
    seats = (STATIC.format(n, "AB"[n % 3 // 2]) + "count=1000\n" for n in range(500))
    line = ["run", file("p.toml", 'question="?"\n', seats), "--json"]
    yield "run: 500,000 agents", line
    tie = [STATIC.format(name, name) for name in "AB"]
    endless = file("p.toml", 'question="?"\n[rules]\nmax_rounds=1000\n', tie)
    yield "run: 1,000 rounds", ["run", endless, "--report", folder / "r.html"]
    padded = json.dumps(
        {"format": 1, "weights": {"a": 1}, "fitted_on": "x" * 499_000_000}
    )
    yield "run: a weight file of 500 MB", [
        "run",
        one,
        "--weights",
        file("w.json", padded),
    ]
    votes = (
        f"{item},{voter},{rng.choice('AAB')}\n"
        for item in range(1_000_000)
        for voter in rng.sample(range(100_000), 20)
    )
    data = [file("v.csv", "item,voter,vote\n", votes), "--truth"]
    data.append(file("t.csv", "item,truth\n", (f"{n},A\n" for n in range(1_000_000))))
    yield "calibrate: 20 million votes, 100,000 voters", ["calibrate", *data, *out]
    yield "evaluate: the same", ["evaluate", *data, "--weights", out[1]]
    votes = (
        f"{item},{voter},{'AB'[(item + (rng.random() < 0.05 * voter)) % 2]}\n"
        for item in range(500_000)
        for voter in range(1, 6)
    )
    truths = (f"{item},{'AB'[item % 2]}\n" for item in range(500_000))
    data = [file("v.csv", "item,voter,vote\n", votes), "--truth"]
    data.append(file("t.csv", "item,truth\n", truths))
    yield "calibrate: 500,000 items by five voters", ["calibrate", *data, *out]
    shares = ",".join(str(rng.randint(1, 999)) for _ in range(10_000))
    yield "power: 10,000 members", ["power", "--shares", shares]
    chances = [n / 1000 for n in range(1000)]
    grid = f"repeats=1\n[grid]\ncompetence={chances}\nshared_error={chances[:100]}"
    yield "sweep: 100,000 cells", ["sweep", file("s.toml", grid), *out, "--jobs", 1]
    grid = 'repeats=3\n[grid]\nsize=100000\nrule="mixed"\ncompetence=0.34\ndrop=0.1'
    yield "sweep: 100,000 agents", ["sweep", file("s.toml", grid), *out, "--jobs", 1]
    own = file("s.toml", 'model="benchmarks.limits:crowd_of_tasks"\nrepeats=1')
    yield "simulate: 100,000 async agents", ["sweep", own, *out, "--jobs", 1]


def main():
    """Print what each limit takes. A trial that breaks a cap raises."""
    groups = [batch_trials, study_trials]
    if "quick" not in sys.argv:
        groups.append(long_trials)
    with tempfile.TemporaryDirectory() as folder:
        rows = []
        for name, line in chain.from_iterable(each(Path(folder)) for each in groups):
            done = command(*line, timeout=SECONDS, preexec_fn=cap_memory)
            rows.append([name, f"{done.seconds:.1f}", f"{done.megabytes:,}"])
    table([f"Under {GIGABYTES} GB and {SECONDS} s", "Seconds", "Peak MB"], rows)


if __name__ == "__main__":
    main()
