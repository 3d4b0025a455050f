"""A million troubled votes, then a batch killed 50 times: python -m benchmarks.soak"""

import asyncio
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from fractions import Fraction
from pathlib import Path

from benchmarks.timing import megabytes, table
from consensus import Agent, Coordinator, read_journal
from tests.kit import ABC, rows, running
from tests.protocol.test_machine import oracle

WEIGHTS = (6, 5, 4, 3, 2)
ANSWERS = ["A"] * 12 + ["B"] * 8 + ["C", None, "Z", "!error", "!stall"]
RULES = {"threshold": Fraction(1, 2), "quorum": Fraction(1, 2), "max_rounds": 3}
RULES |= {"inclusive": False, "force": True}
scripts = {}


class Troubled(Agent):
    """Does what the vote's script says."""

    def vote(self, options):
        raise AssertionError("respond() comes first")

    async def respond(self, call):
        answer = scripts[call.vote_id][self.initial_opinion][1][call.round - 1]
        if answer == "!stall":
            await asyncio.Event().wait()
        if answer == "!error":
            raise RuntimeError("out of order")
        return answer


class Threaded(Troubled):
    """The same with a plain ``def``."""

    def respond(self, call):  # pylint: disable=invalid-overridden-method
        answer = scripts[call.vote_id][self.initial_opinion][1][call.round - 1]
        if answer == "!stall":
            time.sleep(0.3)
        return answer


async def many_votes(total):
    """Check each result against the oracle, and sample what the process holds."""
    kinds = [Troubled] * 4 + [Threaded]
    agents = [kind(f"a{n}", w, n) for n, (kind, w) in enumerate(zip(kinds, WEIGHTS))]
    panel, numbers = Coordinator(agents, timeout=0.2, **RULES), iter(
        range(1, total + 1)
    )
    seen, samples, rng = Counter(), [], random.Random(0)

    async def caller():
        for number in numbers:
            seats = scripts[str(number)] = [
                (w, rng.choices(ANSWERS, k=3)) for w in WEIGHTS
            ]
            try:
                async with asyncio.timeout(
                    rng.random() / 100 if number % 20 == 0 else None
                ):
                    result = await panel.run_vote(ABC, vote_id=str(number))
                seen[check(result, seats)] += 1
            except TimeoutError:
                seen["cancelled"] += 1
            del scripts[str(number)]
            if number % (total // 5) == 0:
                held = (
                    megabytes("VmRSS"),
                    threading.active_count(),
                    len(asyncio.all_tasks()),
                )
                samples.append([f"{number:,}", *held])

    await asyncio.gather(*(caller() for _ in range(400)))
    await asyncio.sleep(1)
    held = megabytes("VmRSS"), threading.active_count(), len(asyncio.all_tasks())
    table(["Votes", "MB", "Threads", "Tasks"], [*samples, ["at rest", *held]])
    print(dict(seen), "\n")


def check(result, seats):
    """Compare with the oracle. On a loaded machine a willing agent may time out too."""
    for record in result["history"]:
        for missing in record["missing"]:
            if missing["cause"] == "timeout":
                seats[int(missing["agent_id"][1])][1][record["round"] - 1] = "!stall"
    assert (result["status"], result["winner"], result["rounds"]) == oracle(
        seats, **RULES
    )
    return result["status"]


PAID = """
import asyncio, os, random
from consensus import Agent
log = os.open("calls", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
class Paid(Agent):
    vote = None
    async def respond(self, call):
        key = f"{call.vote_id} {call.round} {self.agent_id}"
        os.write(log, f"{key}\\n".encode())
        await asyncio.sleep(random.random() / 50)
        return random.Random(key).choice("ABC")
"""


def killed_batch(folder, questions=10_000, kills=50):
    """Kill a batch again and again; what the journal had must stay, and not be asked for."""
    seat = '[[agents]]\nid = "{}"\nkind = "python"\ncallable = "paid:Paid"\n'
    files = {"paid.py": PAID, "q.csv": "question\n" + "Which?\n" * questions}
    files["p.toml"] = f"options = {ABC}\n" + "".join(map(seat.format, "abc"))
    for name, text in files.items():
        (folder / name).write_text(text)
    line = [
        sys.executable,
        "-m",
        "consensus",
        "batch",
        "p.toml",
        "q.csv",
        "--out",
        "o.csv",
    ]
    recorded, calls, rng, log = set(), 0, random.Random(0), folder / "calls"
    for left in range(kills, -1, -1):
        log.write_text("")
        with running(*line, cwd=folder, stdout=subprocess.DEVNULL) as process:
            while left and not log.stat().st_size and process.poll() is None:
                time.sleep(0.005)
            time.sleep(rng.random() * 0.4)
            assert process.poll() is None if left else process.wait() == 0
        asked = log.read_text().splitlines()
        stored = [
            f"{vote['vote_id']} {ballot['round']} {ballot['agent_id']}"
            for vote in read_journal(folder / "o.csv.journal")
            for ballot in vote["ballots"]
        ]
        assert not recorded & set(asked) and recorded <= set(stored)
        assert len(stored) == len(set(stored))
        recorded, calls = set(stored), calls + len(asked)
    assert len(rows(folder / "o.csv")) == questions
    print(
        f"{kills} kills: {len(recorded):,} votes recorded, none lost or asked for again; "
        f"{calls - len(recorded):,} calls were in flight at a kill."
    )


if __name__ == "__main__":
    asyncio.run(many_votes(int(sys.argv[1]) if sys.argv[1:] else 1_000_000))
    with tempfile.TemporaryDirectory() as scratch:
        killed_batch(Path(scratch))
