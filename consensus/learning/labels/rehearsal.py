"""A plan played on every recorded item at once, for all settings of its stop rule.

This follows ``protocol.calibration``, in numpy, because a search tries thousands of plans.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from consensus.learning.arrays import BLANK, Floats, Ints, Mask
from consensus.learning.labels.models import Model, Weights
from consensus.learning.labels.sheet import Sheet
from protocol.calibration.plan import LEAST_DOUBT, TOLERANCE


@dataclass(frozen=True)
class Lineup:
    """Voters in the order of asking, their reserves, and the model that counts them."""

    order: Ints
    reserves: Ints
    model: Model


class Outcome(NamedTuple):
    """For each item: the winning slot or BLANK, its cost, and the last vote heard."""

    winner: Ints
    cost: Floats
    last: Ints


class Rehearsal:
    """The state of each item's count after each of its votes, in the order of asking."""

    def __init__(self, sheet: Sheet, lineup: Lineup, costs: Floats) -> None:
        self.lineup, self._model = lineup, lineup.model
        self._votes = votes = _in_order(sheet, lineup)
        self._starts = np.flatnonzero(np.diff(votes.item, prepend=-1))
        self._lengths = np.diff(self._starts, append=len(votes.item))
        weight = self._model.weights[votes.voter]
        due = weight * np.isin(votes.voter, lineup.order)
        self._unheard = np.bincount(votes.item, due)[votes.item] - self._running(due)
        self._heard = self._running(weight * votes.cast)
        self._spent = self._running(costs[votes.voter])
        self._scores = self._running(self._model.added(votes))
        if not isinstance(self._model, Weights):
            self._scores += self._model.bias[:, None]
        first, second = np.full((2, len(weight)), -np.inf)
        for scores in self._scores:
            np.maximum(second, np.minimum(first, scores), out=second)
            np.maximum(first, scores, out=first)
        self._lead = first - second

    def play(self, caution: float) -> Outcome:
        """Stop each item once the lead is over ``caution`` times the unheard weight."""
        votes = self._votes
        stops = (self._heard > TOLERANCE) & (
            (self._lead > caution * self._unheard + TOLERANCE)
            | (self._unheard < TOLERANCE)
        )
        stops[self._starts + self._lengths - 1] = True
        at = np.flatnonzero(stops)
        last = at[at.searchsorted(self._starts)]
        winner, cost = np.full(votes.items, BLANK), np.zeros(votes.items)
        answered = last[self._heard[last] > TOLERANCE]
        winner[votes.item[answered]] = self._scores[:, answered].argmax(0)
        cost[votes.item[last]] = self._spent[last]
        return Outcome(winner, cost, last)

    def asked(self, outcome: Outcome) -> Mask:
        """Mark the voters that were asked at least once."""
        heard = np.arange(len(self._lead)) <= outcome.last.repeat(self._lengths)
        return np.bincount(self._votes.voter, heard, self._votes.voters) > 0

    def evidence(self, outcome: Outcome) -> Floats:
        """Return, for each item, the winner's log-odds and its share of the heard weight."""
        last = outcome.last[self._heard[outcome.last] > TOLERANCE]
        scores = self._scores[:, last]
        top = scores.max(0)
        if isinstance(self._model, Weights):
            given = np.where(scores > TOLERANCE, scores, -np.inf)
            scores = np.vstack([given, np.full(len(last), self._model.other)])
        rivals = np.exp(scores - top).sum(0) - 1
        evidence = np.zeros((self._votes.items, 2))
        evidence[self._votes.item[last]] = np.column_stack(
            [
                -np.log(rivals.clip(0) + LEAST_DOUBT),
                self._lead[last] / self._heard[last],
            ]
        )
        return evidence

    def _running(self, figures: Floats) -> Floats:
        """Return sums along the last axis that start afresh with each item."""
        figures = figures.copy()
        totals = np.add.reduceat(figures, self._starts, axis=-1)
        figures[..., self._starts[1:]] -= totals[..., :-1]
        return figures.cumsum(-1, out=figures)


def _in_order(sheet: Sheet, lineup: Lineup) -> Sheet:
    """Return the votes that a lineup might hear, in the order in which it would."""
    is_due = np.isin(sheet.voter, lineup.order)
    is_unanswered = np.bincount(sheet.item, is_due & sheet.cast, sheet.items) == 0
    is_called_up = np.isin(sheet.voter, lineup.reserves) & is_unanswered[sheet.item]
    votes = np.flatnonzero(is_due | is_called_up)
    queue = np.concatenate([lineup.order, lineup.reserves])
    place = np.zeros(sheet.voters, np.intp)
    place[queue] = np.arange(len(queue))
    turn = sheet.item[votes] * sheet.voters + place[sheet.voter[votes]]
    return sheet.only_votes(votes[np.argsort(turn, kind="stable")])
