"""Score the reader on labelled replies: python -m benchmarks.replies [--show] FILE...

Each line of a FILE is JSON with ``reply``, ``options`` and the ``vote`` that the reply
gives (null: none). It may have ``ballot``, ``scale``, and ``or_none`` if no vote is as good.
"""

import argparse
import json
from collections import Counter
from pathlib import Path

from benchmarks.timing import table
from protocol.equality import same_answer
from protocol.replies.reader import read_ballot

OUTCOMES = ("right", "wrong", "unread")


def read(case):
    """Return the vote that the reader finds in a case."""
    options, kind = case.get("options") or (), case.get("ballot") or "choice"
    return read_ballot(case["reply"], options, kind, case.get("scale"))


def outcome(case, vote):
    """Say whether a vote is right, wrong or unread."""
    expected = case["vote"]
    if vote is None:
        return "right" if expected is None or case.get("or_none") else "unread"
    if expected is None:
        return "wrong"
    if case.get("ballot") == "approval":
        vote, expected = set(vote), set(expected)
    elif not case.get("options"):
        vote, expected = same_answer(vote), same_answer(expected)
    return "right" if vote == expected else "wrong"


def score(path, show):
    """Return a file's row of the table."""
    counts = Counter()
    with open(path, encoding="utf-8") as lines:
        for case in map(json.loads, lines):
            vote = read(case)
            counts[result := outcome(case, vote)] += 1
            if show and result != "right":
                print(f"{result}: {vote!r} for {case['vote']!r} in {case['reply']!r}")
    return [path, counts.total(), *(counts[name] for name in OUTCOMES)]


def main():
    """Print a row for each file."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--show", action="store_true", help="print each miss")
    arguments = parser.parse_args()
    rows = [score(path, arguments.show) for path in arguments.files]
    table(["File", "Replies", *map(str.capitalize, OUTCOMES)], rows)


if __name__ == "__main__":
    main()
