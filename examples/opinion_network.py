"""Numeric opinions on a ring, where each agent heeds only neighbours who think alike.

This is a bounded-confidence model. Sweep it with
``consensus sweep examples/opinion_network.toml --out runs.csv --plot runs.png``.
"""

import random
from statistics import fmean

from consensus import AverageAggregator, RuleAgent, simulate

SIZE = 12


class Neighbourly(RuleAgent):
    """Moves to the mean of the opinions within ``epsilon`` of its own."""

    def __init__(self, agent_id, opinion, neighbours, epsilon):
        super().__init__(agent_id, weight=1)
        self.opinion, self.neighbours, self.epsilon = opinion, neighbours, epsilon

    def choose(self, call):
        heard = [call.previous[n] for n in self.neighbours if n in call.previous]
        near = [other for other in heard if abs(other - self.opinion) <= self.epsilon]
        self.opinion = fmean([self.opinion, *near])
        return self.opinion


def model(seed, epsilon, reach):
    """Talk until nine tenths are within 0.05 of the mean, or for fifteen rounds."""
    rng = random.Random(seed)
    steps = [step for step in range(-reach, reach + 1) if step]
    agents = [
        Neighbourly(str(n), rng.random(), [str((n + s) % SIZE) for s in steps], epsilon)
        for n in range(SIZE)
    ]
    rules = {"aggregator": AverageAggregator(0.05), "threshold": 0.9, "max_rounds": 15}
    run = simulate(agents, None, seed, **rules)
    opinions = [agent.opinion for agent in agents]
    return {
        "agreed": run.consensus,
        "rounds": run.rounds,
        "spread": max(opinions) - min(opinions),
    }
