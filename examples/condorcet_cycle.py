"""Three voters with random rankings of three options have a cycle 1 time in 18."""

import random
from itertools import combinations

from consensus import RankedAgent, simulate, sweep

OPTIONS = ["A", "B", "C"]


def impartial_culture(seed, voters):
    """Hold a vote on each pair. In a cycle, each option wins one of them."""
    rng = random.Random(seed)
    agents = [RankedAgent(f"v{n}", 1, rng.sample(OPTIONS, 3)) for n in range(voters)]
    winners = {simulate(agents, pair).winner for pair in combinations(OPTIONS, 2)}
    return {"cycle": len(winners) == 3}


PLAN = {"model": impartial_culture, "repeats": 4000, "grid": {"voters": 3}}

if __name__ == "__main__":
    print(sweep(PLAN)[0]["cycle"])
