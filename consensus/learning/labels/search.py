"""A beam search for short lists of voters that are worth asking, in their order.

A list is judged by how its voters agree. For each pattern of agreement so far, backward
induction chooses between answering and asking the next voter. It maximises right
answers less ``rate`` times the cost, for rates from lavish to stingy.
"""

import math

import numpy as np
from numpy.typing import NDArray

from consensus.learning.arrays import BLANK, Floats, Ints
from consensus.learning.folds import sample
from consensus.learning.labels.sheet import Sheet

Order = tuple[int, ...]
Slots = NDArray[np.int8]

_LONGEST = 5
_BEAM = 2
_RATES = 10
_MAX_VOTERS = 60
_MAX_ITEMS = 3000
_FEES = (0.0005, 0.005)  # the accuracy that one more voter must add: little, or much


def promising_orders(sheet: Sheet, target: Floats, costs: Floats) -> list[Order]:
    """Return the best short list for each rate, the best voter and the cheapest."""
    if not (regulars := np.flatnonzero(sheet.regulars & (sheet.answers > 0))).size:
        return []
    hits = np.bincount(sheet.voter, sheet.credit(target), sheet.voters)[regulars]
    by_hits = regulars[np.argsort(-hits, kind="stable")]
    by_cost = by_hits[np.argsort(costs[by_hits], kind="stable")]
    voters = np.union1d(by_hits[: _MAX_VOTERS // 2], by_cost[: _MAX_VOTERS // 2])
    found = _Search(sheet, target, costs, voters).best_orders()
    orders = [tuple(voters[list(order)].tolist()) for order in found]
    return sorted({(int(by_hits[0]),), (int(by_cost[0]),), *orders})


class _Search:
    """Numbers the given voters from 0, and holds their answers as a full table."""

    def __init__(
        self, sheet: Sheet, target: Floats, costs: Floats, voters: Ints
    ) -> None:
        theirs = np.isin(sheet.voter, voters)
        places = voters.searchsorted(sheet.voter[theirs]), sheet.item[theirs]
        said = np.full((len(voters), sheet.items), BLANK, np.int8)
        credit = np.zeros(said.shape)
        said[places], credit[places] = sheet.slot[theirs], sheet.credit(target)[theirs]
        kept = sample(sheet.known, _MAX_ITEMS)
        self._said, self._credit = said[:, kept], credit[:, kept]
        self._costs = costs[voters]
        paid = self._costs[self._costs > 0] if self._costs.any() else np.ones(1)
        self._rates = np.geomspace(0.001 / paid.max(), 0.05 / paid.min(), _RATES)

    def best_orders(self) -> set[Order]:
        """Return the best order for each rate and fee."""
        values: dict[Order, Floats] = {}
        beam: set[Order] = {()}
        for _ in range(min(_LONGEST, len(self._costs))):
            # A second voter seldom overrules the first, so it shows its worth only ahead
            # of a third. That is why a voter is also tried in the last place but one.
            gaps = {
                (o[:at], o[at:]) for o in beam for at in (len(o), max(len(o) - 1, 0))
            }
            longer = {
                (*before, voter, *after): value
                for before, after in sorted(gaps)
                for voter, value in enumerate(self._values(before, after))
                if voter not in before + after
            }
            values |= longer
            beam = _leaders(longer, _BEAM)
        return {
            best
            for fee in _FEES
            for best in _leaders({o: x - fee * len(o) for o, x in values.items()}, 1)
        }

    def _values(self, before: Order, after: Order) -> Floats:
        """Return, for each voter put between these, the order's value at each rate."""
        voters, items = self._said.shape
        turns: list[int | slice] = [*before, slice(None), *after]
        said = [self._said[turn] for turn in turns]
        # An axis for the voter who is put in, and one for what is said at each turn.
        shape = voters, *range(2, len(turns) + 2)
        pattern = np.arange(voters)[:, None]
        for place, answers in enumerate(said):
            pattern = pattern * (place + 2) + _echo(answers, said[:place])

        def total(figure: Floats | float) -> Floats:
            each = np.broadcast_to(figure, (voters, items)).ravel()
            sums = np.bincount(pattern.ravel(), each, math.prod(shape))
            return np.asarray(sums.reshape(shape) / items)

        share = total(1.0)
        hits = np.stack([total(self._credit[turn]) for turn in turns])
        value = hits.max(0)[..., None]
        for place, turn in reversed(list(enumerate(turns))):
            share, hits = share.sum(-1), hits[:place].sum(-1)
            spent = (share.T * self._costs[turn]).T
            value = value.sum(-2) - spent[..., None] * self._rates
            if place:
                value = np.maximum(value, hits.max(0)[..., None])
        return np.asarray(value)


def _echo(said: Slots, earlier: list[Slots]) -> Slots:
    """Return 0 for a blank, 1 for a new answer, and from 2 for an earlier voter's."""
    echo = np.ones_like(said)
    for place in reversed(range(len(earlier))):
        echo = np.where(said == earlier[place], np.int8(place + 2), echo)
    return np.asarray(echo * (said != BLANK))


def _leaders(values: dict[Order, Floats], count: int) -> set[Order]:
    """Return the orders that are among the first ``count`` at some rate."""
    orders = list(values)
    ranked = np.argsort(-np.array(list(values.values())), axis=0, kind="stable")
    return {orders[at] for at in ranked[:count].ravel()}
