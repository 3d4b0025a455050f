"""Sweeps: speed beside Mesa, scaling, memory, faults. python -m benchmarks.simulation"""

import random
import string
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import mesa

from benchmarks.timing import in_fresh_process, table, timed
from consensus import RuleAgent, simulate, sweep
from tests.simulation.test_scenario import check_faulty_runs

# Five agents with random weights and many options, so most runs take all three rounds.
MODEL = {"size": 5, "options": 26, "competence": 0.04, "weights": "uniform"}
MODEL |= {"rule": "follower", "follow": 0.03}
LETTERS = list(string.ascii_uppercase)


class Voter(mesa.Agent):
    """MODEL's agent."""

    def __init__(self, model):
        super().__init__(model)
        self.weight = self.random.randint(1, 100)
        wrong = self.random.random() >= MODEL["competence"]
        self.opinion = (model.truth + wrong * self.random.randint(1, 25)) % 26

    def step(self):
        if self.model.leader is not None and self.random.random() < MODEL["follow"]:
            self.opinion = self.model.leader


class Panel(mesa.Model):
    """MODEL, with nothing in it but what a row needs."""

    def __init__(self, seed):
        super().__init__(rng=seed)
        self.truth, self.leader, self.winner = self.random.randrange(26), None, None
        Voter.create_agents(self, MODEL["size"])
        self.datacollector = mesa.DataCollector({"winner": "winner", "rounds": "steps"})

    def step(self):
        self.agents.do("step")
        tallies = Counter()
        for agent in self.agents:
            tallies[agent.opinion] += agent.weight
        (self.winner, top), *rest = tallies.most_common(2)
        self.leader = None if rest and rest[0][1] == top else self.winner
        self.running = 2 * top <= tallies.total() and self.steps < 3
        self.datacollector.collect(self)


class Follower(RuleAgent):
    """MODEL's agent, as a user writes it."""

    def __init__(self, agent_id, truth, rng):
        super().__init__(agent_id, rng.randint(1, 100))
        wrong = rng.random() >= MODEL["competence"]
        self.opinion, self.rng = LETTERS[(truth + wrong * rng.randint(1, 25)) % 26], rng

    def choose(self, call):
        if call.tallies and not call.tied and self.rng.random() < MODEL["follow"]:
            self.opinion = next(iter(call.tallies))
        return self.opinion


def followers(seed):
    """MODEL, as a user writes it."""
    rng = random.Random(seed)
    truth = rng.randrange(26)
    agents = [Follower(f"a{number}", truth, rng) for number in range(MODEL["size"])]
    return simulate(agents, LETTERS, seed, truth=LETTERS[truth])


def mean_rounds(plan, jobs):
    """Sweep into a file."""
    with tempfile.TemporaryDirectory() as folder:
        return sweep(plan, Path(folder, "runs.csv"), jobs=jobs)[0]["rounds"]["mean"]


def built_in(runs, jobs=1):
    """Sweep MODEL as a Scenario, and return the mean rounds."""
    return mean_rounds({"repeats": runs, "grid": MODEL}, jobs)


def users_own(runs):
    """Sweep MODEL as a user's own, and return the mean rounds."""
    return mean_rounds({"repeats": runs, "model": followers}, jobs=1)


def under_mesa(runs):
    """Run MODEL under Mesa, and return the mean rounds."""
    rows = mesa.batch_run(Panel, {"seed": range(runs)}, display_progress=False)
    return sum(row["rounds"] for row in rows) / len(rows)


def processor_time(run, runs):
    """Return the processor seconds that ``run`` takes, and what it returns."""
    start = time.process_time()
    rounds = run(runs)
    return time.process_time() - start, rounds


def alone(run, runs):
    """Time ``run`` in a process of its own, imports aside.

    Mesa keeps every model that it has run, which would slow whatever came after it.
    """
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        pool.submit(run, 10).result()
        return pool.submit(processor_time, run, runs).result()


def main():
    """Print the tables."""
    entrants, rows = (under_mesa, built_in, users_own), []
    for runs in (5_000, 50_000):
        laps = [[alone(run, runs) for run in entrants] for _ in range(5)]
        medians = [sorted(each)[2] for each in zip(*laps)]
        for run, (seconds, rounds) in zip(entrants, medians):
            speed = f"{runs / seconds:,.0f}", f"{medians[0][0] / seconds:.1f}x"
            rows.append([f"{runs:,}", run.__name__, *speed, f"{rounds:.2f}"])
    table(["Runs", "Model", "Runs a second", "Against Mesa", "Mean rounds"], rows)
    if "quick" in sys.argv:
        return
    one, two = (timed(built_in, 400_000, jobs, repeats=2)[0] for jobs in (1, 2))
    table(
        ["400,000 runs, 1 process", "2", "Gain"],
        [[f"{one:.1f} s", f"{two:.1f} s", f"{one / two:.2f}x"]],
    )
    call = "import consensus; consensus.sweep({{'repeats': {}, 'grid': {}}}, jobs=1)"
    sizes = (10_000, 100_000, 1_000_000)
    table(
        ["Runs", "Peak MB"],
        ([f"{n:,}", in_fresh_process(call.format(n, MODEL)).megabytes] for n in sizes),
    )
    print("Runs with faults, all checked:", dict(check_faulty_runs(100_000)))


if __name__ == "__main__":
    main()
