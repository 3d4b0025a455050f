"""Try each stated limit under a cap on memory and time: python -m benchmarks.limits

It needs Linux and 6 GB of free disk.
"""

import json
import random
import resource
import tempfile
from pathlib import Path

from benchmarks.interfaces import command
from benchmarks.timing import table

GIGABYTES, SECONDS = 8, 300
STATIC = '[[agents]]\nid="{}"\nkind="static"\nopinion="{}"\n'


def cap_memory():
    """Run in the child, before the command."""
    resource.setrlimit(resource.RLIMIT_AS, (GIGABYTES << 30, GIGABYTES << 30))


def trials(folder):
    """Yield a name and a command line for each limit, with its files written."""
    rng, out = random.Random(0), ["--out", folder / "out"]

    def file(name, head, lines=()):
        with open(folder / name, "w", encoding="utf-8") as stream:
            stream.write(head)
            stream.writelines(lines)
        return folder / name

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
    shares = ",".join(str(rng.randint(1, 999)) for _ in range(10_000))
    yield "power: 10,000 members", ["power", "--shares", shares]
    chances = [n / 1000 for n in range(1000)]
    grid = f"repeats=1\n[grid]\ncompetence={chances}\nshared_error={chances[:100]}"
    yield "sweep: 100,000 cells", ["sweep", file("s.toml", grid), *out, "--jobs", 1]
    grid = 'repeats=3\n[grid]\nsize=100000\nrule="mixed"\ncompetence=0.34\ndrop=0.1'
    yield "sweep: 100,000 agents", ["sweep", file("s.toml", grid), *out, "--jobs", 1]


def main():
    """Print what each limit takes. A trial that breaks a cap raises."""
    with tempfile.TemporaryDirectory() as folder:
        rows = []
        for name, line in trials(Path(folder)):
            done = command(*line, timeout=SECONDS, preexec_fn=cap_memory)
            rows.append([name, f"{done.seconds:.1f}", f"{done.megabytes:,}"])
    table([f"Under {GIGABYTES} GB and {SECONDS} s", "Seconds", "Peak MB"], rows)


if __name__ == "__main__":
    main()
