"""What ``collect="likely"`` saves on repeated samples: python -m benchmarks.samples FOLDER

FOLDER has votes.csv and truth_test.csv. For each item, 40 of its answers are drawn at
random, and stand in for 40 samples of one model.
"""

import random
import statistics
import sys
from collections import defaultdict
from pathlib import Path

from benchmarks.timing import table
from consensus import StaticAgent, simulate
from tests.kit import rows

SAMPLES = 40


def main():
    """Print the accuracy and the mean calls of each way to collect."""
    folder, answers = Path(sys.argv[1]), defaultdict(list)
    for row in rows(folder / "votes.csv"):
        answers[row["item"]].append(row["vote"] or None)
    panels, rng = [], random.Random(0)
    for row in rows(folder / "truth_test.csv"):
        if not row["truth"].strip():
            continue
        drawn = enumerate(rng.sample(answers[row["item"]], SAMPLES))
        panels.append(([StaticAgent(f"{n:02}", 1, a) for n, a in drawn], row["truth"]))
    lines = []
    for collect in ("all", "cheapest", "likely"):
        rules = {"aggregator": "weighted", "max_rounds": 1, "collect": collect}
        runs = [simulate(agents, truth=truth, **rules) for agents, truth in panels]
        accuracy = statistics.mean(run.correct for run in runs)
        calls = statistics.mean(run.calls for run in runs)
        lines.append([collect, f"{accuracy:.1%}", f"{calls:.1f}"])
    table(["collect", "Accuracy", "Calls"], lines)


if __name__ == "__main__":
    main()
