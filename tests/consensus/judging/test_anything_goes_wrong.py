"""Outages, kills and edits, drawn at random, against what a clean run gives."""

import json
import random
import subprocess
import sys
import threading
from collections import Counter
from pathlib import Path

import pytest

from consensus import batch
from tests import stub
from tests.consensus.judging.models import BATCH, asked
from tests.kit import rows, running, write

OUTAGES = [
    *(stub.unavailable, stub.drops, stub.fails_midway(502), stub.wrong_key),
    *(stub.wrong_key_as_400, stub.no_credit, stub.daily_quota),
]
PAIRWISE = 'template = "{{ first }} or {{ second }}"\n'
SWAP = 'swap = { A = "first", B = "second" }\n'
IN_FLIGHT = 2 * 2 * 4  # rows at once, orders, judges


class World:
    """A panel and rows that change, and a server that can be made to fail."""

    def __init__(self, seed, models):
        self.rng, self.models = random.Random(seed), models
        self.judges = {"a": [3, 0], "b": [2, 0], "c": [2, 0]}  # weight, temperature
        self.threshold = self.rng.choice([0.5, 0.8])
        self.pairs = [(f"x{n}", f"y{n}") for n in range(10)]
        self.swap, self.collect = seed % 2, "all"
        self.trouble = lambda request: None
        models.acts = dict.fromkeys("abcd", self._act)

    def _act(self, request):
        """Vote by the model, its settings, and all that it is shown."""
        body = request.body
        key = body["model"], body["temperature"], asked(request)
        if not random.Random(str(key)).randrange(25):
            return stub.too_long
        later = request.prompt.partition("This is round")[2]
        return self.trouble(request) or random.Random(f"{key}{later}").choice("AB")

    def save(self):
        """Write the panel and the rows."""
        seats = "".join(
            self.models.seat(name, weight, f"params = {{ temperature = {heat} }}")
            for name, (weight, heat) in self.judges.items()
        )
        rules = f'[rules]\nmax_rounds = 2\ncollect = "{self.collect}"\n'
        rules += f"threshold = {self.threshold}\n"
        write(
            p_toml=f'{PAIRWISE}{SWAP * self.swap}options = ["A", "B"]\n{rules}{seats}',
            q_csv="first,second\n" + "".join(f"{x},{y}\n" for x, y in self.pairs),
        )

    def edit(self):
        """Change one thing."""
        rng, fresh = self.rng, (f"new{self.rng.random()}", "y")
        judge = self.judges[rng.choice(sorted(self.judges))]
        match rng.randrange(7):
            case 0:
                judge[0] = rng.randint(1, 5)
            case 1:
                judge[1] = 1 - judge[1]
            case 2:
                if not self.judges.pop("d", None):
                    self.judges["d"] = [2, 0]
            case 3:
                self.pairs.insert(rng.randrange(len(self.pairs)), fresh)
            case 4:
                self.pairs[rng.randrange(len(self.pairs))] = fresh
            case 5:
                self.swap = 1 - self.swap
            case 6:
                self.collect = "cheapest" if self.collect == "all" else "all"

    def clean(self):
        """Return each row's verdict from a run with no journal, and leave no trace."""
        self.trouble, answered = lambda request: None, self.models.answered
        self.models.answered = []
        verdicts = [(r["status"], r["winner"] or "") for r in batch("p.toml", "q.csv")]
        self.models.answered = answered
        return verdicts

    def break_a_judge(self):
        """Make one judge fail on some or all requests, from some point on."""
        name, act = self.rng.choice(sorted(self.judges)), self.rng.choice(OUTAGES)
        start = len(self.models.requests) + self.rng.randrange(6)
        every = self.rng.choice([1, 1, 2])

        def trouble(request):
            is_hit = sum(map(ord, asked(request))) % every == 0
            is_on = len(self.models.requests) > start and request.body["model"] == name
            return act if is_on and is_hit else None

        self.trouble = trouble

    def kill(self):
        """Kill a batch as a request arrives; return the last that were answered."""
        due, earlier = threading.Event(), len(self.models.answered)
        limit = len(self.models.requests) + self.rng.randrange(12)

        def trouble(_):
            if len(self.models.requests) <= limit:
                return None
            due.set()
            return stub.stalls

        self.trouble = trouble
        line = [sys.executable, "-m", "consensus", *BATCH, "--concurrency", 2]
        with running(*line, cwd=Path.cwd(), stdout=subprocess.DEVNULL) as process:
            while not due.wait(0.01) and process.poll() is None:
                pass
        return self.models.answered[earlier:][-IN_FLIGHT:] if due.is_set() else []


def count(answered):
    return Counter(json.dumps(body, sort_keys=True) for body, _ in answered)


@pytest.mark.parametrize("seed", [0, 1, 2, 3, 22, 24])
def test_a_troubled_batch_ends_as_a_clean_one(command, models, seed):
    world, in_flight = World(seed, models), Counter()
    for _ in range(8):
        world.save()
        clean = world.clean()
        Path("out.csv").unlink(missing_ok=True)
        if world.rng.random() < 0.25:
            in_flight += count(world.kill())
        else:
            world.break_a_judge()
            status = command(*BATCH, "--concurrency", 2)[0]
            shown = [(row["status"], row["winner"]) for row in rows("out.csv")]
            for verdict, right in zip(shown, clean, strict=True):
                assert verdict in (right, ("open", ""))
            assert status == 1 or ("open", "") not in shown
        world.edit()
    world.save()
    clean = world.clean()
    command(*BATCH)
    assert [(row["status"], row["winner"]) for row in rows("out.csv")] == clean
    assert max((count(models.answered) - in_flight).values()) == 1
