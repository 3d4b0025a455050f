"""Log-odds weights beat equal ones: right 92.7% of the time, against 87.7%."""

import math
import random

from consensus import StaticAgent, simulate, sweep

COMPETENCES = [0.9, 0.9, 0.6, 0.6, 0.6]


def jury(seed, weights):
    """Five jurors, each right by the chance of their competence."""
    rng = random.Random(seed)
    jurors = [
        StaticAgent(
            f"juror {number}",
            math.log(p / (1 - p)) if weights == "log-odds" else 1,
            "right" if rng.random() < p else "wrong",
        )
        for number, p in enumerate(COMPETENCES)
    ]
    return simulate(jurors, ["right", "wrong"], seed, truth="right")


PLAN = {"model": jury, "repeats": 4000, "grid": {"weights": ["equal", "log-odds"]}}

if __name__ == "__main__":
    for cell in sweep(PLAN):
        print(cell["parameters"], cell["accuracy"])
