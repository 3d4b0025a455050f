"""Recorded votes, played through the state machine that runs live votes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec
import numpy as np

from consensus.files.weight_file import FORMAT
from consensus.learning.arrays import BLANK, Floats, Mask
from consensus.learning.recording import Recording
from protocol.arithmetic import Weight
from protocol.calibration.plan import RatingPlan
from protocol.equality import comparing
from protocol.machine import VoteMachine, start_vote
from protocol.messages import Call, Choice, Vote
from protocol.roster import Roster
from protocol.rules import Rules


class _Outcome(NamedTuple):
    winner: Choice | None
    confidence: float | None
    calls: int
    cost: float


class _Item(NamedTuple):
    """All that decides a vote: its options, if it has any, and who said what."""

    options: tuple[str, ...]
    voters: tuple[str, ...]
    answers: tuple[str | None, ...]


@dataclass(frozen=True)
class Replay:
    """For each item: the winner or None, its confidence or NaN, and what it took."""

    winners: list[Choice | None]
    confidence: Floats
    review: Mask
    calls: Floats
    cost: Floats

    def ratings(self) -> Floats:
        """Return the winners as numbers, with NaN for none."""
        return np.array(self.winners, float)


class Replayer:
    """Holds one round on each of some items, among the voters that have a row for it.

    A blank abstains. The options are the item's own if the recording has them.
    """

    def __init__(
        self, recording: Recording, items: Mask, costs: Floats, normalize: str | None
    ) -> None:
        self._recording, self._items = recording, items
        self._costs = dict(zip(recording.voters, costs.tolist()))
        # The same few spellings come again and again.
        self._key = lru_cache(None)(comparing(normalize))
        self._spellings = dict(zip(recording.labels, recording.spellings))

    def weighted(self, weights: Mapping[str, Weight], aggregator: str) -> Replay:
        """Replay plain weights, asking no voter who could not change the outcome."""
        rules = Rules(
            max_rounds=1, aggregator=aggregator, collect="cheapest", normalize=self._key
        )
        return self._play(rules, weights)

    def calibrated(self, content: Mapping[str, Any]) -> Replay:
        """Replay a weight file's plan. A voter with no row for an item is passed over."""
        plan = {**content["plan"], "needs": []}
        rules = Rules(calibration={**content, "plan": plan}, normalize=self._key)
        return self._play(rules, plan["weights"])

    def _play(self, rules: Rules, weights: Mapping[str, Weight]) -> Replay:
        prices = {name: cost for name, cost in self._costs.items() if cost != 1}

        @lru_cache(maxsize=256)
        def seat(present: tuple[str, ...]) -> Roster | None:
            seats = {name: weights[name] for name in present if name in weights}
            return rules.seat(seats, prices) if any(seats.values()) else None

        # A small panel has few ways to vote, however many items there are.
        @lru_cache(maxsize=16_384)
        def vote(item: _Item) -> _Outcome:
            return self._vote(rules, seat(item.voters), item)

        rows = map(vote, self._ballots(offer_answers=not rules.fitted))
        winners, confidence, calls, cost = zip(*rows)
        confidences = np.array(confidence, float)
        return Replay(
            winners=list(winners),
            confidence=confidences,
            review=np.nan_to_num(confidences) < (rules.hooks.cutoff or 0),
            calls=np.array(calls, float),
            cost=np.array(cost, float),
        )

    def _ballots(self, offer_answers: bool) -> Iterator[_Item]:
        """Yield each of the items.

        Offering the answers that were given ends as an open vote would, and is quicker.
        """
        recording = self._recording
        names, spellings = recording.voters, recording.spellings
        ends = recording.item.searchsorted(np.arange(len(recording.items) + 1)).tolist()
        for item in np.flatnonzero(self._items).tolist():
            votes = slice(ends[item], ends[item + 1])
            labels = recording.label[votes].tolist()
            offered: Sequence[int] = recording.options[item]
            if offer_answers and not offered:
                offered = sorted(set(labels) - {BLANK})
            yield _Item(
                options=tuple(spellings[label] for label in offered),
                voters=tuple(names[n] for n in recording.voter[votes].tolist()),
                answers=tuple(None if n == BLANK else spellings[n] for n in labels),
            )

    def _vote(self, rules: Rules, roster: Roster | None, item: _Item) -> _Outcome:
        if roster is None:
            return _Outcome(winner=None, confidence=None, calls=0, cost=0)
        said, paid = dict(zip(item.voters, item.answers)), []

        def answer(name: str, call: Call) -> Vote:
            paid.append(self._costs[name])
            return Vote(call.vote_id, call.round, name, said[name])

        call = start_vote(rules, "replay", item.options or None, question="")
        machine = VoteMachine(rules, roster, call)
        machine.play(answer)
        winner = machine.winner
        if isinstance(winner, str):
            # A plan may name a label that nobody gave, in the spelling that it learnt.
            winner = self._spellings.get(self._key(winner), winner)
        return _Outcome(winner, machine.confidence, len(paid), sum(paid))


def replay_plan(recording: Recording, plan: RatingPlan, items: Mask) -> Replay:
    """Replay a rating plan that is not in a weight file yet."""
    content = {
        "format": FORMAT,
        "weights": plan.weights,
        "numeric": True,
        "plan": msgspec.to_builtins(plan),
    }
    costs = np.ones(len(recording.voters))
    return Replayer(recording, items, costs, normalize=None).calibrated(content)
