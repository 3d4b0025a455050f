"""Weights that are halved for each mistake catch up with the best agent."""

import random

from consensus import RuleAgent, simulate, sweep

COMPETENCES = [0.9, 0.55, 0.55, 0.55, 0.55]


class Forecaster(RuleAgent):
    """Is right by the chance of its competence."""

    def __init__(self, agent_id, competence, rng):
        super().__init__(agent_id, weight=1)
        self.competence, self.rng = competence, rng

    def choose(self, call):
        return "right" if self.rng.random() < self.competence else "wrong"


def learning(seed, lessons):
    """Learn from some votes, and measure the ten after them."""
    rng = random.Random(seed)
    agents = {f"f{n}": Forecaster(f"f{n}", p, rng) for n, p in enumerate(COMPETENCES)}
    hits = []
    for number in range(lessons + 10):
        run = simulate(agents.values(), ["right", "wrong"], max_rounds=1)
        hits.append(run.winner == "right")
        for vote in run.result["history"][0]["votes"]:
            if number < lessons and vote["vote"] == "wrong":
                agents[vote["agent_id"]].weight /= 2
    return {"accuracy": sum(hits[lessons:]) / 10}


PLAN = {"model": learning, "repeats": 100, "grid": {"lessons": [0, 5, 40]}}

if __name__ == "__main__":
    for cell in sweep(PLAN):
        print(cell["parameters"], cell["accuracy"])
