"""Accuracy, cost and speed on recorded panels: python -m benchmarks.recordings FOLDER

Each folder inside FOLDER has votes.csv, truth_train.csv and truth_test.csv, and may
have costs.csv. A set whose name starts with "summeval" holds ratings. Name some of the
tables after FOLDER to print only those. crowd-kit's columns need crowd-kit.
"""

import argparse
import csv
import random
import tempfile
from importlib.util import find_spec
from pathlib import Path
from statistics import mean

from benchmarks.timing import table, timed
from consensus import calibrate, evaluate
from consensus.learning.arrays import BLANK
from consensus.learning.recording import read_recording
from protocol.intervals import share_interval

BUDGETS = {"gsm8k": 1.8, "crux": 18.75, "mmlu_pro": 2.5}
TARGETS = {"mmlu_pro": 0.85, "crux": 0.97, "crowd_web": 0.97, "llmbar": 0.85}


def read(path):
    """Return a file's rows."""
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def yardstick_read(path):
    """Go through a file with csv.DictReader, keeping nothing."""
    with open(path, encoding="utf-8", newline="") as file:
        return sum(1 for _ in csv.DictReader(file))


def percent(share):
    return "-" if share is None else f"{share * 100:.1f}"


class Panel:
    """One recorded set, with its truth in a train half and a test half."""

    def __init__(self, folder):
        self.folder, self.name, self.votes = folder, folder.name, folder / "votes.csv"
        self.is_ratings = self.name.startswith("summeval")
        self.costs = next(folder.glob("costs.csv"), None)
        self.train, self.test = (
            {row["item"]: row["truth"] for row in read(folder / f"truth_{half}.csv")}
            for half in ("train", "test")
        )

    def split(self, seed, labels=None):
        """Return so many random truths to fit on, or half of them, and the rest."""
        pairs = sorted((self.train | self.test).items())
        random.Random(seed).shuffle(pairs)
        size = labels or len(pairs) // 2
        return dict(pairs[:size]), dict(pairs[size:])

    def score(self, train, test, **settings):
        """Calibrate on one truth and evaluate on another."""
        return evaluate(self.votes, test, calibrate(self.votes, train, **settings))

    def crowd_kit(self, train, test, voters=None):
        """Return crowd-kit's accuracy, asking everyone; None if it is not installed.

        That is Dawid-Skene. Open answers are too many for it, and get a majority
        weighted by GoldMajorityVote's skills, or without a truth by Wawa's.
        """
        if not find_spec("crowdkit"):
            return None
        # pylint: disable=import-outside-toplevel,import-error
        import pandas as pd
        from crowdkit import aggregation as kit

        seen = read_recording(self.votes, self.train | self.test, voters=voters)
        votes = pd.DataFrame(
            {"task": seen.item, "worker": seen.voter, "label": seen.label}
        )
        votes = votes[votes.label != BLANK]
        truth, items = pd.Series(seen.truth), pd.Series(seen.items)
        gold = truth[items.isin(train)] if train else None
        if len(seen.labels) <= 50:
            winners = kit.DawidSkene().fit_predict(votes, gold)
        else:
            # Their own predict() fails under scikit-learn 1.9. This is what it does.
            fit = (
                kit.GoldMajorityVote().fit(votes, gold)
                if train
                else kit.Wawa().fit(votes)
            )
            winners = kit.MajorityVote().fit_predict(votes, fit.skills_)
        winners = winners.reindex(truth.index)
        return float((winners == truth)[items.isin(test)].mean())


def accuracy(panels, options):
    """With default settings: all the train labels, 30 of them, and none."""
    rows = []
    for panel in (panel for panel in panels if not panel.is_ratings):
        train, test = panel.train, panel.test
        scores = panel.score(train, test)
        draws = [
            dict(random.Random(seed).sample(list(train.items()), 30))
            for seed in range(options.draws)
        ]
        few = mean(panel.score(draw, test)["panel"]["accuracy"] for draw in draws)
        shares = [
            *(scores[who]["accuracy"] for who in ("majority", "best_voter")),
            panel.crowd_kit(train, test),
            scores["panel"]["accuracy"],
            few,
            panel.crowd_kit(None, test),
            panel.score(None, test)["panel"]["accuracy"],
        ]
        calls, error = (
            scores["panel"][key] for key in ("mean_calls", "calibration_error")
        )
        rows.append([panel.name, *map(percent, shares), f"{calls:.2f}", f"{error:.3f}"])
    header = ["Set", "Majority", "Best voter", "crowd-kit", "Fitted", "30 labels"]
    header += ["crowd-kit, no labels", "No labels", "Calls", "Calibration error"]
    table(header, rows)


def budgets(panels, options):
    """Accuracy at a mean cost, over random halves."""
    rows = []
    for panel in (panel for panel in panels if panel.name in BUDGETS):
        halves = [panel.split(seed) for seed in range(options.halves)]
        budget, costs = BUDGETS[panel.name], panel.costs
        within = [panel.score(*half, costs=costs, budget=budget) for half in halves]
        default = [panel.score(*half, costs=costs) for half in halves]
        priced = [row["voter"] for row in read(costs)] if costs else None
        theirs = [panel.crowd_kit(*half, priced) for half in halves]
        everyone = next(p for p in within[0]["frontier"] if p["kind"] == "everyone")

        def at_cost(runs, who):
            cost = mean(run[who]["mean_cost"] for run in runs)
            return f"{percent(mean(run[who]['accuracy'] for run in runs))} @ {cost:.3g}"

        crowd_kit = percent(None if None in theirs else mean(theirs))
        rows.append(
            [panel.name, at_cost(within, "majority"), at_cost(within, "best_voter")]
            + [f"{crowd_kit} @ {everyone['mean_cost']:.3g}", at_cost(default, "panel")]
            + [budget, at_cost(within, "panel")]
        )
    header = ["Set", "Majority", "Best voter", "crowd-kit", "Default plan"]
    table([*header, "Budget", "Plan within it"], rows)


def promise(panels, options):
    """What a target accepts, and how often the accepted items fall short of it."""
    rows = []
    for panel in (panel for panel in panels if panel.name in TARGETS):
        target = TARGETS[panel.name]
        for labels in (100, 300, None):
            shares, short, clearly_short = [], 0, 0
            for seed in range(options.splits):
                scores = panel.score(*panel.split(seed, labels), target=target)
                shares.append(scores["panel"]["coverage"])
                if size := round(shares[-1] * scores["items"]):
                    right = scores["panel"]["accepted_accuracy"]
                    short += right < target
                    clearly_short += share_interval(right * size, size)[1] < target
            missed = (
                f"{count} of {options.splits}" for count in (short, clearly_short)
            )
            rows.append(
                [panel.name, target, labels or "half", percent(mean(shares)), *missed]
            )
    header = ["Set", "Target", "Labels", "Accepted", "Missed on the test items"]
    table([*header, "Missed beyond their noise"], rows)


def ratings(panels, _):
    """Root mean squared errors."""
    rivals, rows = ("constant", "equal_weights", "best_voter", "panel"), []
    for panel in (panel for panel in panels if panel.is_ratings):
        scores = panel.score(panel.train, panel.test, numeric=True)
        rows.append([panel.name, *(f"{scores[who]['rmse']:.3f}" for who in rivals)])
    table(["Set", "A constant", "Equal weights", "Best voter", "Fitted"], rows)


def speed(panels, _):
    """Time both functions on the largest set, and on ten copies of it."""
    folder, rows = max(panels, key=lambda panel: panel.votes.stat().st_size).folder, []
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


def main():
    """Print the tables."""
    tables = {f.__name__: f for f in (accuracy, budgets, promise, ratings, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("tables", nargs="*", help=", ".join(tables))
    parser.add_argument("--sets", nargs="+", help="only these sets")
    parser.add_argument("--draws", type=int, default=15, help="of 30 labels")
    parser.add_argument("--halves", type=int, default=10, help="for the budgets")
    parser.add_argument("--splits", type=int, default=100, help="for the promise")
    options = parser.parse_args()
    folders = sorted(path.parent for path in options.folder.glob("*/votes.csv"))
    panels = [Panel(f) for f in folders if not options.sets or f.name in options.sets]
    for name in options.tables or tables:
        tables[name](panels, options)


if __name__ == "__main__":
    main()
