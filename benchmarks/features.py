"""Each feature on a small input, a large one and ten times that, with generated data.

Run it with ``python -m benchmarks.features [PART OF A NAME ...]``. Every cell is a
process of its own, so its time includes the imports that the feature needs.

A feature is a function of a size. It makes its input in the current folder, times its
work in a ``with stopwatch`` block, and checks the result.
"""

import io
import json
import os
import random
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout, suppress
from functools import partial
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path

import consensus
from benchmarks.decisions import AsyncVoter
from benchmarks.timing import megabytes, table
from consensus import Coordinator, RuleAgent, StaticAgent
from consensus.files.tables import create_table, open_table

OPTIONS = ["A", "B"]
TEMPLATE = "A: {{ first }}\nB: {{ second }}\nWhich is longer?"
SKILLS = {"v0": 0.95, "v1": 0.85, "v2": 0.8, "v3": 0.75, "v4": 0.7}
COSTS = {"v0": 20, "v1": 3, "v2": 2, "v3": 1, "v4": 1}
ROWS, AGENTS = (10, 2000, 20_000), (5, 1000, 10_000)


class Stopwatch:
    """The processor seconds of a ``with`` block, and the peak memory at its end."""

    seconds = peak = 0

    def __enter__(self):
        self.seconds = -time.process_time()

    def __exit__(self, *_):
        self.seconds += time.process_time()
        self.peak = megabytes()


class Longer(RuleAgent):
    """Picks the longer text of a row."""

    def choose(self, call):
        return longer(call.data)


def longer(row):
    """Return the right answer for a row."""
    return "A" if len(row["first"]) > len(row["second"]) else "B"


def pairs(size):
    """Yield rows that have two texts of unlike lengths."""
    for number in range(size):
        texts = [f"Reply {number}. " * 10, f"Answer {number}. " * 20]
        first, second = texts if number % 3 else texts[::-1]
        yield {"id": number, "question": f"Q{number}", "first": first, "second": second}


def write(name, rows):
    """Write mappings as a table, and return its path."""
    rows = iter(rows)
    first = next(rows)
    with create_table(Path(name), list(first)) as writer:
        writer.write(first)
        for row in rows:
            writer.write(row)
    return name


def column(name, heading):
    """Return one column of a table."""
    with open_table(Path(name), [heading]) as rows:
        return [row[heading] for row in rows]


def judge(rows, **settings):
    """Put rows to five judges."""
    panel = Coordinator([Longer(name, 1) for name in SKILLS])
    return consensus.batch(panel, rows, options=OPTIONS, **settings)


def batch_file(size, stopwatch, kind="csv", **settings):
    """Judge a file into another of its format."""
    rows = write(f"rows.{kind}", pairs(size))
    with stopwatch:
        judge(rows, out=f"out.{kind}", **settings)
    assert column(f"out.{kind}", "winner") == list(map(longer, pairs(size)))


def batch_frame(size, stopwatch, library):
    """Judge a DataFrame, with no journal."""
    frame = import_module(library).DataFrame(list(pairs(size)))
    with stopwatch:
        judged = judge(frame)
    assert list(judged["winner"]) == list(map(longer, pairs(size)))


def batch_disputed(size, stopwatch):
    """Write the report and the review file, when no row has a consensus."""
    agents = [StaticAgent(name, 1, OPTIONS[n % 2]) for n, name in enumerate(SKILLS)]
    panel = Coordinator(agents, threshold=0.9, max_rounds=1)
    rows = write("rows.csv", pairs(size))
    outputs = {"out": "out.csv", "review": "review.csv", "report": "report.html"}
    with stopwatch:
        consensus.batch(panel, rows, options=OPTIONS, **outputs)
    assert len(column("review.csv", "id")) == size
    assert "Krippendorff" in Path("report.html").read_text("utf-8")


def dry_run(size, stopwatch):
    """Forecast a first run."""
    rows = write("rows.csv", pairs(size))
    with stopwatch:
        forecast = judge(rows, out="out.csv", template=TEMPLATE, dry_run=True)
    assert forecast["rows"] == size and forecast["most"]["calls"] >= 5 * size


def recorded(size):
    """Return five voters' votes on some items, and the truth."""
    rng = random.Random(0)
    truth = {item: rng.choice(OPTIONS) for item in range(size)}
    votes = [
        (item, voter, right if rng.random() < skill else "AB".replace(right, ""))
        for item, right in truth.items()
        for voter, skill in SKILLS.items()
    ]
    return votes, truth


def calibrate(size, stopwatch):
    """Run the command, with costs, a target and a report."""
    votes, truth = recorded(size)
    write("votes.csv", (dict(zip(("item", "voter", "vote"), vote)) for vote in votes))
    write("truth.csv", ({"item": n, "truth": right} for n, right in truth.items()))
    write("costs.csv", ({"voter": name, "cost": n} for name, n in COSTS.items()))
    line = "calibrate votes.csv --truth truth.csv --costs costs.csv --target 0.95"
    line += " --report plan.html"
    sys.argv = ["consensus", *line.split(), "--out", "weights.json"]
    with stopwatch, suppress(SystemExit):
        import_module("consensus.__main__")
    promise = json.loads(Path("weights.json").read_bytes())["promise"]
    assert (promise["coverage"] > 0.5) == (size > 100)
    assert "<svg" in Path("plan.html").read_text("utf-8")


def batch_under_plan(size, stopwatch):
    """Judge a file as a weight file's plan directs."""
    fitted = consensus.calibrate(*recorded(1000), costs=COSTS, target=0.95)
    batch_file(size, stopwatch, calibration=fitted)
    assert min(map(float, column("out.csv", "confidence"))) > 0.5


def likely(size, stopwatch):
    """Sample at its worst: the answers alternate, so no lead is ever clear."""
    agents = [AsyncVoter(f"v{n}", 1, OPTIONS[n % 2]) for n in range(size - 1)]
    agents.append(AsyncVoter("last", 1, "A"))
    with stopwatch:
        result = Coordinator(agents, collect="likely", max_rounds=1).decide(OPTIONS)
    assert result["winner"] == "A" and result["support"] < 0.7


def simulate(size, stopwatch, kind):
    """Simulate three rounds on a slow network that repeats messages."""
    agents = [kind(f"v{n}", 1, "AAB"[n % 3]) for n in range(size)]
    with stopwatch:
        run = consensus.simulate(agents, OPTIONS, delay=1, duplicate=0.1, threshold=0.9)
    assert (run.winner, run.rounds) == ("A", 3)


def jury(seed, competence):
    """Hold a vote among five jurors, as a user's model does."""
    rng = random.Random(seed)
    opinions = ["A" if rng.random() < competence else "B" for _ in range(5)]
    agents = [StaticAgent(f"v{n}", 1, opinion) for n, opinion in enumerate(opinions)]
    return consensus.simulate(agents, OPTIONS, seed, truth="A")


def sweep(size, stopwatch):
    """Sweep a user's own model into a file, in one process."""
    plan = {"model": jury, "repeats": size // 2, "grid": {"competence": [0.6, 1]}}
    with stopwatch:
        cells = consensus.sweep(plan, "runs.csv", jobs=1)
    assert cells[1]["accuracy"]["mean"] == 1 and len(column("runs.csv", "run")) == size


SWAP = {"template": TEMPLATE, "swap": {"A": "first", "B": "second"}}
FEATURES = {
    "`batch`, CSV in and out (rows)": (batch_file, ROWS),
    "`batch`, template": (partial(batch_file, template=TEMPLATE), ROWS),
    "`batch`, template and swap": (partial(batch_file, **SWAP), ROWS),
    "`batch`, pandas": (partial(batch_frame, library="pandas"), ROWS),
    "`batch`, polars": (partial(batch_frame, library="polars"), ROWS),
    "`batch`, Parquet in and out": (partial(batch_file, kind="parquet"), ROWS),
    "`batch`, xlsx in and out": (partial(batch_file, kind="xlsx"), ROWS),
    "`batch`, report and review": (batch_disputed, ROWS),
    "`batch`, dry run": (dry_run, ROWS),
    "`batch`, under a plan": (batch_under_plan, ROWS),
    "`calibrate`, costs, target and report (items)": (calibrate, ROWS),
    '`collect="likely"` (samples)': (likely, (5, 40, 4000)),
    "`simulate`, rule agents": (partial(simulate, kind=StaticAgent), AGENTS),
    "`simulate`, async agents": (partial(simulate, kind=AsyncVoter), AGENTS),
    "`sweep`, a user's model (runs)": (sweep, ROWS),
}


def measure(name, size):
    """Run one feature at one size, in an empty folder. Return its cell of the table."""
    stopwatch = Stopwatch()
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(io.StringIO()):
        os.chdir(folder)
        FEATURES[name][0](size, stopwatch)
    return f"{stopwatch.seconds:.3f} s, {stopwatch.peak} MB"


def main(wanted):
    """Print a line for each feature whose name has one of the wanted parts."""

    def cell(name, size):
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            return fresh.submit(measure, name, size).result()

    table(
        ["Processor time, peak memory", "Sizes", "Small", "Large", "Largest"],
        (
            [name, " / ".join(f"{n:,}" for n in sizes), *(cell(name, n) for n in sizes)]
            for name, (_, sizes) in FEATURES.items()
            if any(part in name for part in wanted)
        ),
    )


if __name__ == "__main__":
    main(sys.argv[1:] or FEATURES)
