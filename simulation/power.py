"""Voting power: how often each agent's vote is the one that decides.

A *swing* is a coalition that loses without an agent and wins with it. Banzhaf counts
swings alike; Shapley-Shubik weighs each by the orders of joining that produce it. Both
are shares of one. Penrose, the absolute Banzhaf index, is the chance of a swing when each
other agent tosses a coin.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from protocol.arithmetic import Weight, check_share, check_weight, check_weights, exact
from protocol.intervals import Z
from protocol.roster import Roster

MAX_MEMBERS = 10_000
_MAX_LISTED = 16  # members whose coalitions can simply be listed
_MAX_ADDITIONS = 3_000_000_000
_MAX_CELLS = 50_000_000
_BATCHES, _DRAWS = 50, 400_000  # a batch has this many coalitions times members

Swings = dict[int, list[int]]  # for each weight, its holder's swings by coalition size


class _Power(NamedTuple):
    """One member's indices."""

    banzhaf: float
    shapley_shubik: float
    penrose: float


Indices = dict[int, _Power]  # for each weight


def power(
    weights: Mapping[str, Weight] | Iterable[Weight],
    quota: Weight | None = None,
    *,
    threshold: Weight = 0.5,
    inclusive: bool = False,
    seed: int = 0,
) -> dict[str, Any]:
    """Return each agent's Banzhaf, Shapley-Shubik and Penrose index, in roster order.

    A coalition wins if it holds ``quota``, or without one if it would be a consensus
    against all the rest. ``error`` is the widest 95% margin of the two shares, and
    ``penrose_error`` that of the third index. Both are 0 when ``exact``.
    """
    if not isinstance(weights, Mapping):
        weights = {str(number): weight for number, weight in enumerate(weights, 1)}
    if len(weights) > MAX_MEMBERS:
        raise ValueError(f"more than the limit of {MAX_MEMBERS:,} members")
    share = check_share(threshold, "threshold")
    roster = Roster(check_weights(weights), share, inclusive)
    if quota is None:
        needed = max(roster.quota, (roster.total + roster.slack) // 2 + 1)
    else:
        needed = (
            math.ceil(exact(check_weight(quota, "quota")) * roster.scale) - roster.slack
        )
    if not 0 < needed <= roster.total:
        raise ValueError(
            f"the quota must be above 0 and at most the total weight, {roster.total_weight}"
        )
    step = math.gcd(*roster.units)
    units, needed = [each // step for each in roster.units], -(-needed // step)
    # A game and its dual have the same swings, and the lower quota is easier.
    lower = min(needed, sum(units) - needed + 1)
    swings = _count_swings(units, lower)
    indices, errors = (
        (_indices(units, swings), _Power(0.0, 0.0, 0.0))
        if swings
        else _estimate(units, lower, seed)
    )
    seats, spare = list(zip(roster.ids, units)), sum(units) - needed
    return {
        "agents": list(roster.ids),
        "weights": roster.plain_weights,
        "banzhaf": [indices[each].banzhaf for each in units],
        "shapley_shubik": [indices[each].shapley_shubik for each in units],
        "penrose": [indices[each].penrose for each in units],
        "dictators": [name for name, own in seats if own >= needed and own > spare],
        "veto": [name for name, own in seats if own > spare],
        "dummies": [n for n, own in seats if not (any(swings[own]) if swings else own)],
        "exact": bool(swings),
        "error": max(errors.banzhaf, errors.shapley_shubik),
        "penrose_error": errors.penrose,
    }


def _count_swings(units: Sequence[int], needed: int) -> Swings | None:
    size = len(units)
    dearness = 1 if size <= 64 else 60  # beyond 64 bits, the counts are Python ints
    cells = size * needed
    lookups = len(set(units)) * size * size * 100
    if cells < _MAX_CELLS and size * cells * dearness / 2 + lookups < _MAX_ADDITIONS:
        return _swings_by_table(units, needed)
    return _swings_by_listing(units, needed) if size <= _MAX_LISTED else None


def _swings_by_table(units: Sequence[int], needed: int) -> Swings:
    size = len(units)
    # table[k, w]: how many coalitions of k members weigh w, for w short of winning.
    table = np.zeros((size + 1, needed), np.uint64 if size <= 64 else object)
    table[0, 0], reach = 1, 1
    for joined, own in enumerate(sorted(units), 1):
        if (width := min(reach, needed - own)) > 0:
            for members in range(joined, 0, -1):
                table[members, own : own + width] += table[members - 1, :width]
        reach += own
    np.cumsum(table, axis=1, out=table)

    def without(own: int, members: int, most: int) -> int:
        """Count coalitions of the others that weigh ``most`` or less."""
        steps = range(min(members, most // own) + 1 if most >= 0 else 0)
        return sum((-1) ** j * int(table[members - j, most - j * own]) for j in steps)

    return {
        own: [
            own
            and without(own, members, needed - 1)
            - without(own, members, needed - 1 - own)
            for members in range(size)
        ]
        for own in set(units)
    }


def _swings_by_listing(units: Sequence[int], needed: int) -> Swings:
    swings = {}
    for own in set(units):
        others, coalitions = list(units), [(0, 0)]
        others.remove(own)
        for other in others:
            coalitions += [
                (k + 1, w + other) for k, w in coalitions if w + other < needed
            ]
        sizes = Counter(
            members for members, weight in coalitions if weight + own >= needed
        )
        swings[own] = [sizes[members] for members in range(len(units))]
    return swings


def _indices(units: Sequence[int], swings: Swings) -> Indices:
    size, every = len(units), sum(sum(swings[own]) for own in units)
    orders = [size * math.comb(size - 1, members) for members in range(size)]
    return {
        own: _Power(
            banzhaf=sum(counts) / every,
            shapley_shubik=float(sum(map(Fraction, counts, orders))),
            penrose=sum(counts) / 2 ** (size - 1),
        )
        for own, counts in swings.items()
    }


def _estimate(units: Sequence[int], needed: int, seed: int) -> tuple[Indices, _Power]:
    """Sample the indices in batches, whose spread gives each one's error."""
    rng, distinct = np.random.default_rng(seed), sorted(set(units))
    kinds = np.array(list(map({own: at for at, own in enumerate(distinct)}.get, units)))
    # Whole numbers keep the sums exact; weights with more digits lose only their last.
    shift = max(sum(units).bit_length() - 62, 0)
    weights = np.array([own >> shift for own in units], np.int64)
    mark = min(max(needed >> shift, 1), int(weights.sum()))
    holders = np.bincount(kinds)
    tilt = _tilt(weights / mark)
    swings, pivots = (
        np.array([np.bincount(kinds, batch) for batch in batches])
        for batches in (
            _sample_swings(weights, mark, tilt, rng),
            _sample_pivots(weights, mark, rng),
        )
    )
    # A swing's worth is its chance under fair coins over its chance under the tilt,
    # less this factor, which all share and which may be too small for a float.
    factor = np.exp(tilt + np.log((1 + np.exp(-tilt * (weights / mark))) / 2).sum())
    tosses = np.full(_BATCHES, _DRAWS // len(units))
    penrose = _ratio(2 * factor * swings, tosses)
    if needed * max(len(units), 40) < 4 * _MAX_CELLS:
        penrose = _penrose(units, needed, distinct) * holders, 0
    estimates = (
        _ratio(swings, swings.sum(axis=1)),
        _ratio(pivots, pivots.sum(axis=1)),
        penrose,
    )
    errors = _Power(*(float((margin / holders).max()) for _, margin in estimates))
    columns = ((share / holders).clip(max=1).tolist() for share, _ in estimates)
    return dict(zip(distinct, map(_Power, *columns))), errors


def _penrose(units: Sequence[int], needed: int, distinct: Sequence[int]) -> Any:
    """Compute this index outright: unlike the others, it needs no coalition's size."""
    chances = np.zeros(needed)  # of each losing weight, as each member tosses a coin
    chances[0] = 1
    for own in units:
        if own < needed:
            chances[own:] += chances[: needed - own].copy()
        chances /= 2
    at_most = chances.cumsum()

    def without(own: int, most: int) -> float:
        """Return the chance that the others weigh ``most`` or less."""
        terms = at_most[most::-own] if most >= 0 else at_most[:0]
        return 2 * float(terms[::2].sum() - terms[1::2].sum())

    return np.array(
        [
            own and without(own, needed - 1) - without(own, needed - 1 - own)
            for own in distinct
        ]
    )


def _ratio(batches: Any, totals: Any) -> tuple[Any, Any]:
    """Return each column's sum over that of ``totals``, and its 95% margin."""
    share = batches.sum(axis=0) / totals.sum()
    misses = batches - np.outer(totals, share)
    return share, Z * np.sqrt((misses**2).sum(axis=0)) / totals.sum()


def _sample_pivots(weights: Any, mark: int, rng: np.random.Generator) -> Iterator[Any]:
    """Count who tips the balance when members join in random order."""
    size = len(weights)
    for _ in range(_BATCHES):
        orders = rng.permuted(np.tile(np.arange(size), (_DRAWS // size, 1)), axis=1)
        place = (weights[orders].cumsum(axis=1) >= mark).argmax(axis=1)
        yield np.bincount(orders[np.arange(len(orders)), place], minlength=size)


def _tilt(shares: Any) -> float:
    """Return the bias against joining with which a coalition's mean share is 1.

    Untilted, almost no coalition would come near a quota that is far from a half.
    """
    low, high = 0.0, float(len(shares))
    for _ in range(60):
        tilt = (low + high) / 2
        odds = np.exp(-tilt * shares)
        low, high = (
            (tilt, high) if (shares * odds / (1 + odds)).sum() > 1 else (low, tilt)
        )
    return tilt


def _sample_swings(
    weights: Any, mark: int, tilt: float, rng: np.random.Generator
) -> Iterator[Any]:
    """Count swings in random coalitions, tilted toward the quota and reweighted."""
    odds = np.exp(-tilt * (weights / mark))
    for _ in range(_BATCHES):
        inside = rng.random((_DRAWS // len(weights), len(weights))) < odds / (1 + odds)
        held = inside * weights
        short = mark - (held.sum(axis=1, keepdims=True) - held)
        rows, seats = np.nonzero((short > 0) & (short <= weights))
        worth = np.exp(-tilt * (short[rows, seats] / mark))
        yield np.bincount(seats, worth, len(weights)) / (1 + odds)
