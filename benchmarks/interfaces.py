"""Time every way in, small and large: python -m benchmarks.interfaces"""

import asyncio
import random
import tempfile
from functools import partial
from pathlib import Path

import consensus
from benchmarks.decisions import AsyncVoter, agents_of, panel_of
from benchmarks.peers import OPTIONS
from benchmarks.timing import in_fresh_process, race, table, timed
from consensus import Agent, Coordinator, StaticAgent, VoteWorkflowBuilder
from tests.kit import Scripted

SIZES = (5, 1000, 10_000)


class PlainVoter(Agent):
    """Votes on a thread."""

    def vote(self, options):
        return self.initial_opinion


def ways_in(size, folder):
    """Return an async function for each way to hold a vote among ``size`` agents."""
    rng, seats, eight = random.Random(size), panel_of(size), list("ABCDEFGH")

    def panel(answers=None, kind=AsyncVoter, **settings):
        given = seats if answers is None else [(w, answers()) for w, _ in seats]
        return Coordinator(agents_of(kind, given), **settings)

    def vote(options=tuple(OPTIONS), **settings):
        return partial(panel(**settings).run_vote, options)

    async def decide(coordinator):
        coordinator.decide(OPTIONS)

    async def stream(coordinator):
        async for _ in coordinator.stream(OPTIONS):
            pass

    async def reply(text, _question):
        return f"The answer is {text}."

    builder = VoteWorkflowBuilder()
    for weight, opinion in seats:
        builder.add_voter(partial(reply, opinion), weight)
    ways = {
        "`run_vote`": vote(),
        "`decide`": partial(decide, panel()),
        "`decide`, rule agents": partial(decide, panel(kind=StaticAgent)),
        "`stream`": partial(stream, panel()),
        "workflow of callables": partial(builder.build().run, "?", OPTIONS),
        "plain `def` voters": vote(kind=PlainVoter, timeout=60),
        "three rounds": vote(
            threshold=1, inclusive=True, answers=partial(rng.choice, "ABC")
        ),
        "journal": vote(journal=Path(folder, f"{size}.db")),
        "open answers": vote(
            None, answers=lambda: str(rng.randrange(size)), max_rounds=1
        ),
        "fastest": vote(collect="fastest"),
        "cheapest": vote(collect="cheapest"),
    }
    for names, options, answers in (
        ("Majority Weighted Unanimous", OPTIONS, None),
        ("Average Median", None, rng.random),
        ("Approval Borda InstantRunoff Schulze", eight, partial(rng.sample, eight, 5)),
    ):
        for name in names.split():
            aggregator = getattr(consensus, f"{name}Aggregator")()
            ways[name] = vote(
                options, answers=answers, aggregator=aggregator, max_rounds=1
            )
    return ways


async def library(folder):
    """Time the library, then how soon "fastest" decides."""
    runs = [await race(ways_in(size, folder), seconds=0.05, laps=3) for size in SIZES]
    table(
        ["µs per agent", *(f"{size:,} agents" for size in SIZES)],
        (
            [n, *(f"{r[n] / size * 1e6:.1f}" for r, size in zip(runs, SIZES))]
            for n in runs[0]
        ),
    )
    agents = [
        Scripted(f"v{ms}", 1, "A", delay=ms / 1000) for ms in (10, 20, 30, 500, 2000)
    ]
    quick = await race(
        {"": partial(Coordinator(agents, collect="fastest").run_vote, OPTIONS)}
    )
    print(f'"fastest" with the third voter at 30 ms: {quick[""] * 1000:.1f} ms\n')


def lifetimes():
    """Start, vote and stop with many agents, each in a fresh process."""
    code = """
import asyncio, sys, time
from benchmarks.decisions import AsyncVoter, Coordinator
start = time.perf_counter()
with Coordinator([AsyncVoter(f"v{{n}}", 1, "A") for n in range({})]) as panel:
    assert asyncio.run(panel.run_vote(["A", "B"]))["support"] == 1
print(time.perf_counter() - start)
"""
    runs = {
        n: [in_fresh_process(code.format(n)) for _ in range(3)]
        for n in (10_000, 100_000)
    }
    table(
        ["Agents", "Start, vote, stop", "Peak MB"],
        (
            [f"{n:,}", f"{min(float(r.output) for r in rs):.2f} s", rs[0].megabytes]
            for n, rs in runs.items()
        ),
    )


def replies():
    """Time read_vote on the texts that would trip a careless pattern."""
    rows = []
    for unit in (
        "word ",
        "The answer is ",
        '{"vote": "',
        "<think>",
        "[[",
        " ",
        "A is better. ",
        "\\boxed{",
    ):
        times = (
            timed(consensus.read_vote, "x" + unit * (n // len(unit)), OPTIONS)[0]
            for n in (10**5, 10**6)
        )
        rows.append([f"`{unit!r}`", *(f"{seconds * 1000:.0f}" for seconds in times)])
    table(["ms to read, repeating", "100 kB", "1 MB"], rows)


def command(*arguments, **settings):
    """Run the command in a fresh process."""
    line = ["consensus", *map(str, arguments)]
    return in_fresh_process(
        f"import sys; sys.argv = {line}; import consensus.__main__", **settings
    )


def commands(folder):
    """Time each command on a small input, a large one, and ten times that.

    ``benchmarks.rerun`` times the batch.
    """
    results = {}
    for size in (10, 10_000, 100_000):
        rng, here = random.Random(size), Path(folder, str(size))
        here.mkdir()

        def file(name, head, line, count, here=here):
            (here / name).write_text(head + "".join(map(line, range(count))))
            return here / name

        def seat(number, rng=rng):
            return f'[[agents]]\nid="v{number}"\nkind="static"\nopinion="{rng.choice("AAB")}"\n'

        def vote(number, rng=rng):
            item, voter = divmod(number, 5)
            return f"{item},v{voter},{'AB'[(item + (rng.random() < 0.3)) % 2]}\n"

        many = file("p.toml", 'question="?"\noptions=["A","B"]\n', seat, size // 10)
        truth = file("t.csv", "item,truth\n", lambda n: f"{n},{'AB'[n % 2]}\n", size)
        votes = file("v.csv", "item,voter,vote\n", vote, 5 * size)
        weights = here / "w.json"
        lines = {
            "run --report (n / 10 agents)": ["run", many, "--report", here / "r.html"],
            "calibrate (5n votes)": [
                "calibrate",
                votes,
                "--truth",
                truth,
                "--out",
                weights,
            ],
            "evaluate (5n votes)": [
                "evaluate",
                votes,
                "--truth",
                truth,
                "--weights",
                weights,
            ],
            "power (n / 10 agents)": ["power", many],
            "sweep (n runs)": [
                "sweep",
                file("s.toml", f"repeats={size}", str, 0),
                "--out",
                here / "s.csv",
            ],
        }
        for name, line in lines.items():
            run = command(*line)
            results.setdefault(name, []).append(
                f"{run.seconds:.2f} s, {run.megabytes} MB"
            )
    header = ["Command, start-up included", "n = 10", "10,000", "100,000"]
    table(header, ([name, *cells] for name, cells in results.items()))


def main():
    """Print all the tables."""
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(library(folder))
        lifetimes()
        replies()
        commands(folder)


if __name__ == "__main__":
    main()
