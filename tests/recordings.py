"""Generated recordings whose right answers are known, and live panels that repeat them."""

import random
from collections import defaultdict

from consensus import Coordinator, RuleAgent

COSTS = {"cheap1": 1, "cheap2": 1, "dear": 20, "poor": 1}


def generate(items, seed=0, labels="ABCD"):
    """One expert, four clones of a poor voter, and three fair voters."""
    rng, votes, truth = random.Random(seed), [], {}
    for item in (f"{seed}-{number}" for number in range(items)):
        right = truth[item] = rng.choice(labels)

        def guess(skill, right=right):
            return right if rng.random() < skill else rng.choice(labels)

        copied = guess(0.3)
        votes += [(item, "expert", guess(0.8))]
        votes += [(item, f"clone{n}", copied) for n in range(4)]
        votes += [(item, f"fair{n}", guess(0.55)) for n in range(3)]
    return votes, truth


def independent(items, seed=0, labels=range(1000), **skills):
    """Each voter knows the answer as often as its skill says, and otherwise guesses."""
    skills = skills or {"cheap1": 0.85, "cheap2": 0.85, "dear": 0.97, "poor": 0.2}
    rng = random.Random(seed)
    truth = {f"{seed}-{n}": str(rng.choice(labels)) for n in range(items)}
    votes = [
        (item, voter, right if rng.random() < skill else str(rng.choice(labels)))
        for item, right in truth.items()
        for voter, skill in skills.items()
    ]
    return votes, truth


class Recorded(RuleAgent):
    """Gives its recorded vote on the item that the question names."""

    def choose(self, call):
        return self.initial_opinion[call.question]


def live(votes, items, options=None, **settings):
    """Return the result of a live vote on each item."""
    said = defaultdict(dict)
    for item, voter, vote in votes:
        said[voter][str(item)] = vote
    agents = [Recorded(voter, 1, answers) for voter, answers in said.items()]
    with Coordinator(agents, **settings) as panel:
        return [panel.decide(options, str(item)) for item in items]


def asked(result):
    """Return the agents that a one-round vote called."""
    (record,) = result["history"]
    heard = [*record["votes"], *record["missing"]]
    return {each["agent_id"] for each in heard if each.get("cause") != "skipped"}
