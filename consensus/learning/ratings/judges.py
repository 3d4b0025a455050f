"""Fitting ratings: each judge's offset, scale and weight, with wild answers set aside."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from consensus.learning.arrays import BLANK, Floats, Ints, Mask
from consensus.learning.recording import Recording
from consensus.learning.ridge import Numbers, minimise
from protocol.equality import to_number

FEWEST_TRUTHS = 5
_OWN_LINE = 10  # a judge with fewer rated truths leans on the line of all judges
_EM_STEPS = 30
_LARGEST = 1e100


@dataclass(frozen=True)
class Ratings:
    """The ratings that were given, and each item's truth or NaN."""

    item: Ints
    voter: Ints
    rating: Floats
    truth: Floats
    voters: int

    @classmethod
    def of(cls, recording: Recording) -> Self:
        """Read a recording's labels as numbers."""
        numbers = np.array([*map(to_number, recording.spellings), np.nan], float)
        if (too_large := abs(numbers) >= _LARGEST).any():
            raise ValueError(f"{numbers[too_large][0]:g} is too large to be a rating")
        cast = recording.label != BLANK
        return cls(
            item=recording.item[cast],
            voter=recording.voter[cast],
            rating=numbers[recording.label[cast]],
            truth=numbers[recording.truth],
            voters=len(recording.voters),
        )

    @property
    def known(self) -> Mask:
        """Which items have a truth."""
        return ~np.isnan(self.truth)

    def only(self, kept: Mask) -> Self:
        """Return some of the ratings."""
        return replace(
            self, item=self.item[kept], voter=self.voter[kept], rating=self.rating[kept]
        )

    def hiding(self, hidden: Mask) -> Self:
        """Return the ratings without the truth of some items."""
        return replace(self, truth=np.where(hidden, np.nan, self.truth))

    def by_voter(self, figures: NDArray[Any] | None = None) -> Floats:
        """Sum a figure of each rating by voter, or count the ratings."""
        return np.bincount(self.voter, figures, self.voters).astype(float)

    def by_item(self, figures: NDArray[Any] | None = None) -> Floats:
        """Sum a figure of each rating by item, or count the ratings."""
        return np.bincount(self.item, figures, len(self.truth)).astype(float)


class Judges(NamedTuple):
    """A rating means ``offset + scale * rating``; ``RatingPlan`` says how they combine.

    ``lone`` is what each judge's weight would be if it were the only one.
    """

    offset: Floats
    scale: Floats
    weights: Floats
    lone: Floats
    centre: float = 0.0
    pull: float = 0.0


def fences(ratings: Ratings) -> tuple[Floats, Floats]:
    """Return the lowest and highest rating of each judge that is not wild."""
    low, high = _inner_range(ratings.rating, ratings.voter, ratings.voters)
    usual_low, usual_high = _inner_range(ratings.rating)
    is_rare = ratings.by_voter() < _OWN_LINE
    low, high = np.where(is_rare, usual_low, low), np.where(is_rare, usual_high, high)
    # A judge that nearly always says one thing may still use the others' range, and
    # on a scale of a few steps, every step is fair.
    steps = np.diff(np.unique(ratings.rating))
    step = np.quantile(steps, 0.5, method="lower") if steps.size else _LARGEST
    reach = np.maximum(high - low, np.median(high - low)) + 4 * step
    return low - reach, high + reach


def fit_judges(ratings: Ratings) -> Judges:
    """Fit each judge to the truth; or, where truths are too few for that, to the others."""
    if (truths := ratings.truth[ratings.known]).size >= FEWEST_TRUTHS:
        low, high = _inner_range(truths)
        is_wild = abs(ratings.truth - (low + high) / 2) > 5 * (high - low)
        ratings = ratings.hiding(is_wild & (high > low))
    rated = ratings.only(ratings.known[ratings.item])
    truths = ratings.truth[np.unique(rated.item)]
    if len(truths) < FEWEST_TRUTHS or not np.ptp(truths):
        return _from_agreement(ratings)
    if np.median(rated.by_voter()[rated.voter]) < 2 * _OWN_LINE:
        return _on_one_line(_from_agreement(ratings), rated)
    centre, spread = truths.mean(), truths.std()
    rated = replace(rated, truth=(rated.truth - centre) / spread)
    rated = rated.only(~_far_from_its_line(rated))
    base, slope, precision = _lines(rated)
    precision *= ratings.by_voter() > 0
    scale = np.divide(1, slope, out=np.zeros_like(slope), where=precision > 0)
    meant = replace(
        rated, rating=(rated.rating - base[rated.voter]) * scale[rated.voter]
    )
    weights, pull = _share_out(meant, precision)
    scale *= spread
    return Judges(centre - base * scale, scale, weights, precision, centre, pull)


def _inner_range(
    values: Floats, group: Ints | None = None, groups: int = 1
) -> tuple[Floats, Floats]:
    """Return the range of each group without its highest and lowest twentieth."""
    group = np.zeros(len(values), np.intp) if group is None else group
    ordered = values[np.lexsort((values, group))]
    sizes = np.bincount(group, minlength=groups)
    ends = sizes.cumsum()
    trim = np.where(sizes >= 3, np.ceil(sizes / 20), 0).astype(int)
    low, high = ordered.take([ends - sizes + trim, ends - 1 - trim], mode="clip")
    return low, high


def _far_from_its_line(rated: Ratings) -> Mask:
    """Mark ratings that miss by far more than their judge usually does."""
    base, slope, _ = _lines(rated)
    miss = (
        rated.rating - base[rated.voter] - slope[rated.voter] * rated.truth[rated.item]
    )
    low, high = _inner_range(miss, rated.voter, rated.voters)
    reach = 2 * np.maximum(high - low, abs(slope))
    return np.asarray((abs(miss) > reach[rated.voter]) & (high > low)[rated.voter])


def _lines(rated: Ratings) -> tuple[Floats, Floats, Floats]:
    """Regress each judge on a standardised truth. Return base, slope and precision."""
    truth, rating, voter = rated.truth[rated.item], rated.rating, rated.voter
    count = rated.by_voter()
    borrowed = (_OWN_LINE - count).clip(0) / 2

    def mean(figures: Floats) -> Floats:
        total = rated.by_voter(figures) + borrowed * figures.mean()
        return np.asarray(total / (count + borrowed))

    mean_truth, mean_rating = mean(truth), mean(rating)
    truth, rating = truth - mean_truth[voter], rating - mean_rating[voter]
    truth_spread, rating_spread = mean(truth**2) + 1e-12, mean(rating**2)
    slope = mean(truth * rating) / truth_spread
    # Even a judge that was never off has a little noise, so its precision is finite.
    noise = mean((rating - slope[voter] * truth) ** 2) + 1e-4 * rating_spread + 1e-200
    freedom = count + borrowed - 2
    # A judge whose scale runs backwards must show it beyond doubt.
    chance = np.where(slope > 0, 1, 9) * noise / truth_spread / freedom
    precision = (slope**2 - chance).clip(0) / noise * freedom / (freedom + 2)
    return mean_rating - slope * mean_truth, slope, precision


def _share_out(meant: Ratings, precision: Floats) -> tuple[Floats, float]:
    """Fit weights and a pull together, so that judges who err alike share one weight."""
    truth = np.nan_to_num(meant.truth) * (meant.by_item() > 0)

    def averages(shares: Floats, pull: Floats) -> tuple[Floats, Floats]:
        weight = (precision * shares)[meant.voter]
        total = meant.by_item(weight) + pull
        return meant.by_item(weight * meant.rating) / total, total

    whole, one = np.ones(meant.voters), np.ones(1)
    unit = ((averages(whole, one)[0] - truth) ** 2).sum() / meant.known.sum() + 1e-9

    def loss(shares: Floats, pull: Floats) -> tuple[float, list[Floats]]:
        mean, total = averages(shares, pull)
        tug = 2 * (mean - truth) / total / unit
        by_share = meant.by_voter(tug[meant.item] * (meant.rating - mean[meant.item]))
        return ((mean - truth) ** 2).sum() / unit, [by_share * precision, -tug @ mean]

    shares, pull = minimise(
        loss,
        Numbers(whole, 2, meant.by_voter(), lowest=0),
        Numbers(one, 0.2, meant.known.sum(), lowest=0.01),
    )
    return precision * shares, float(pull[0])


def _from_agreement(ratings: Ratings) -> Judges:
    """Give each judge an offset from the others, and its inverse variance as weight."""
    answers = ratings.by_voter()
    offset, weights = np.zeros(ratings.voters), np.ones(ratings.voters)
    unit = 0.0
    for _ in range(_EM_STEPS):
        weight, meant = weights[ratings.voter], ratings.rating + offset[ratings.voter]
        total = ratings.by_item(weight).clip(1e-9)
        miss = meant - (ratings.by_item(weight * meant) / total)[ratings.item]
        offset -= (ratings.by_voter(miss) + 2 * offset) / (answers + 2)
        offset -= np.average(offset, weights=answers)
        if not (unit := unit or np.mean(miss**2)):
            break
        spread = miss**2 / unit + 1 / total[ratings.item]
        weights = (answers + 2) / (ratings.by_voter(spread) + 2)
    weights *= answers > 0
    return Judges(offset, np.ones(ratings.voters), weights, weights)


def _on_one_line(judges: Judges, rated: Ratings) -> Judges:
    """Fit one offset and scale for the whole panel, as far as the truths demand them."""
    weight = judges.weights[rated.voter]
    meant = rated.rating + judges.offset[rated.voter]
    items = np.unique(rated.item)
    guess = rated.by_item(weight * meant)[items] / rated.by_item(weight)[items]
    miss, away = rated.truth[items] - guess, guess - guess.mean()
    spread = (away**2).sum() or np.inf
    tilt, shift = (miss * away).sum() / spread, miss.mean()
    noise = ((miss - shift - tilt * away) ** 2).sum() / (len(items) - 2)
    scale = max(1 + _beyond_noise(tilt, noise / spread), 0)
    centre = guess.mean() + _beyond_noise(shift, noise / len(items))
    offset = centre + scale * (judges.offset - guess.mean())
    return judges._replace(offset=offset, scale=scale * judges.scale)


def _beyond_noise(estimate: float, variance: float) -> float:
    """Shrink an estimate toward 0; all the way if it is within its standard error."""
    return estimate - variance / estimate if estimate**2 > variance else 0.0
