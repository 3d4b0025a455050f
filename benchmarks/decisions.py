"""Time one decision beside the peers: python -m benchmarks.decisions"""

import asyncio
import random
import subprocess
import sys
import tempfile
from contextlib import AsyncExitStack
from functools import partial

from benchmarks import peers
from benchmarks.timing import race, table, timed
from consensus import Agent, Coordinator, StaticAgent


class AsyncVoter(Agent):
    """What a user writes."""

    async def vote(self, options):  # pylint: disable=invalid-overridden-method
        return self.initial_opinion


def panel_of(size):
    """Return weights and opinions among which one option has a majority."""
    rng = random.Random(size)
    while True:
        seats = [(rng.randint(1, 9), rng.choice("AAAABC")) for _ in range(size)]
        if peers.tally(seats):
            return seats


def agents_of(kind, seats):
    """Seat an agent of this kind for each weight and opinion."""
    return [kind(f"v{number}", *seat) for number, seat in enumerate(seats)]


async def ours(kind, seats, stack, **settings):
    """Build our entrant: the default ``run_vote`` with its full result."""
    panel = stack.enter_context(Coordinator(agents_of(kind, seats), **settings))

    async def vote():
        return (await panel.run_vote(peers.OPTIONS))["winner"]

    return vote


async def compare(builders, size):
    """Return each entrant's microseconds per ballot, checking every winner."""
    seats = panel_of(size)
    winner = peers.tally(seats)

    async def checked(vote):
        assert await vote() == winner

    async with AsyncExitStack() as stack:
        votes = {name: await build(seats, stack) for name, build in builders.items()}
        times = await race(
            {name: partial(checked, vote) for name, vote in votes.items()}
        )
    return {name: seconds / size * 1e6 for name, seconds in times.items()}


async def report(builders, sizes, ratios):
    """Print the times at each size, then how many times faster we are."""
    runs = [await compare(builders, size) for size in sizes]
    rows = [[name, *(f"{run[name]:.1f}" for run in runs)] for name in builders]
    for label, others, us in ratios:
        each = (min(run[other] for other in others) / run[us] for run in runs)
        rows.append([f"**{label}**", *(f"{ratio:.1f}x" for ratio in each)])
    table(["µs per ballot", *(f"{size:,} voters" for size in sizes)], rows)


async def journals(folder):
    """Time journalled decisions, beside LangGraph's and as the file grows."""
    builders = {
        "ours, journalled": partial(ours, AsyncVoter, journal=f"{folder}/ours.db"),
        "langgraph, SQLite": partial(peers.langgraph, journal=f"{folder}/graph.db"),
    }
    await report(
        builders, (5, 100), [("ratio", ["langgraph, SQLite"], "ours, journalled")]
    )
    with Coordinator(
        agents_of(StaticAgent, panel_of(5)), journal=f"{folder}/big.db"
    ) as big:
        for _ in range(200_000):
            await big.run_vote(peers.OPTIONS)
    builders = {
        "a new journal": partial(ours, AsyncVoter, journal=f"{folder}/new.db"),
        "200,000 votes in it": partial(ours, AsyncVoter, journal=f"{folder}/big.db"),
    }
    await report(builders, (5,), [])


def imports():
    """Time each import in a fresh interpreter."""
    rows = []
    for statement in (
        "pass",
        "import consensus",
        "from consensus import Coordinator",
        "import autogen_core",
        "import agent_framework",
        "from agent_framework import WorkflowBuilder",
        "import langgraph.graph",
    ):
        command = [sys.executable, "-c", statement]
        seconds, _ = timed(subprocess.run, command, check=True, repeats=9)
        rows.append([f"`{statement}`", f"{seconds * 1e3:.0f}"])
    table(["Interpreter start and", "ms"], rows)


async def main():
    """Run the parts that the command line names, or all."""
    parts = sys.argv[1:] or ["peers", "journal", "imports"]
    if "peers" in parts:
        builders = {
            "ours, `async def vote`": partial(ours, AsyncVoter),
            "ours, rule agents": partial(ours, StaticAgent),
            "hand-written queue loop": peers.queue_loop,
            "pykka threads": peers.pykka_threads,
            **peers.FRAMEWORKS,
        }
        users, rules, loop, threads = list(builders)[:4]
        ratios = [
            ("async against the fastest framework", peers.FRAMEWORKS, users),
            ("async against pykka threads", [threads], users),
            ("rule agents against the loop", [loop], rules),
        ]
        await report(builders, (5, 100, 1000), ratios)
    if "journal" in parts:
        with tempfile.TemporaryDirectory() as folder:
            await journals(folder)
    if "imports" in parts:
        imports()


if __name__ == "__main__":
    asyncio.run(main())
