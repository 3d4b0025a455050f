"""Accuracy and speed on recorded panels: python -m benchmarks.recordings FOLDER

Each folder inside FOLDER has votes.csv, truth_train.csv and truth_test.csv, and may
have replies.jsonl with ``options``, ``reply`` and ``vote`` on each line.
"""

import csv
import json
import random
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import table, timed
from consensus import calibrate, evaluate, read_vote


def read(path):
    """Return a file's rows."""
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def yardstick_read(path):
    """Go through a file with csv.DictReader, keeping nothing."""
    with open(path, encoding="utf-8", newline="") as file:
        return sum(1 for _ in csv.DictReader(file))


def accuracy(folder):
    """Fit on the train half and score on the test half."""
    votes, train, test = (
        folder / f"{n}.csv" for n in ("votes", "truth_train", "truth_test")
    )
    fitted = calibrate(votes, train)
    scores = evaluate(votes, test, fitted)
    labelled = [(row["item"], row["truth"]) for row in read(train)]
    draws = [dict(random.Random(seed).sample(labelled, 30)) for seed in range(15)]
    few, none = (
        statistics.mean(
            evaluate(votes, test, calibrate(votes, t))["panel"]["accuracy"] for t in ts
        )
        for ts in (draws, [None])
    )
    figures = [scores[who]["accuracy"] for who in ("majority", "best_voter", "panel")]
    calls = f"{scores['panel']['mean_calls']:.2f}"
    shown = [f"{figure * 100:.2f}" for figure in (*figures, few, none)]
    return [folder.name, len(fitted["weights"]), *shown[:3], calls, *shown[3:]]


def speed(folder):
    """Time both functions on this set, and on ten copies of it."""
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for copies in (1, 10):
            paths = [
                Path(scratch, f"{n}.csv")
                for n in ("votes", "truth_train", "truth_test")
            ]
            for path in paths:
                records = read(folder / path.name)
                with open(path, "w", encoding="utf-8", newline="") as file:
                    writer = csv.DictWriter(file, records[0])
                    writer.writeheader()
                    for copy in range(copies):
                        writer.writerows(
                            r | {"item": f"{r['item']}-{copy}"} for r in records
                        )
            yardstick, size = timed(yardstick_read, paths[0], repeats=3)
            fit, weights = timed(calibrate, *paths[:2], repeats=3)
            replay, _ = timed(evaluate, paths[0], paths[2], weights, repeats=3)
            times = (f"{s:.2f} s ({s / yardstick:.1f}x)" for s in (fit, replay))
            rows.append([f"{size:,}", f"{yardstick:.2f} s", *times])
    table([f"Votes ({folder.name})", "csv.DictReader", "calibrate", "evaluate"], rows)


def replies(path):
    """Count the replies that are read right, read wrong and not read."""
    cases = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
    pairs = [
        (read_vote(case["reply"], case["options"]), case["vote"]) for case in cases
    ]
    right = sum(ours == theirs for ours, theirs in pairs)
    wrong = sum(ours not in (None, theirs) for ours, theirs in pairs)
    return [path.parent.name, len(pairs), right, wrong, len(pairs) - right - wrong]


def main():
    """Print the three tables."""
    data = Path(sys.argv[1])
    folders = sorted(path.parent for path in data.glob("*/votes.csv"))
    header = ["Set", "Voters", "Majority", "Best voter", "Fitted", "Calls"]
    table([*header, "30 labels", "No labels"], map(accuracy, folders))
    speed(max(folders, key=lambda folder: (folder / "votes.csv").stat().st_size))
    files = sorted(data.glob("*/replies.jsonl"))
    table(["Set", "Replies", "Right", "Wrong", "Unread"], map(replies, files))


if __name__ == "__main__":
    main()
