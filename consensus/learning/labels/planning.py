"""The plans that are worth considering for a sheet, and the choice among them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import logit  # pylint: disable=no-name-in-module

from consensus.learning.arrays import BLANK, Floats, Ints, Mask
from consensus.learning.folds import sample
from consensus.learning.goal import Goal
from consensus.learning.labels.fitting import Fitter
from consensus.learning.labels.models import LEAST_WEIGHT, Model
from consensus.learning.labels.rehearsal import Lineup, Outcome, Rehearsal
from consensus.learning.labels.search import promising_orders
from consensus.learning.labels.sheet import Sheet

# From 1 up, a plan stops only when the unheard could not change the winner. Going on
# beyond that tells sure winners from unsure ones.
_CAREFUL_CAUTIONS = (4, 2, 1.4, 1, 0.8, 0.65, 0.5)
_CAUTIONS = (*_CAREFUL_CAUTIONS, 0.4, 0.32, 0.25, 0.2, 0.17, 0.14, 0.1, 0.06, 0.03)
_LUCKY_ITEMS = 0.7  # what a bold plan is taken to get right by luck
_MOST_NOISE = 0.006  # the accuracy that may be given up, however few the truths
_NOISE_WITHOUT_TRUTH = 0.001
ABOUT_THE_SAME_COST = 1.05
_SHORTLIST = 8  # voters
_MAX_IMITATED = 12_000  # items


@dataclass(frozen=True)
class Candidate:
    """A plan, and what it does on a sheet. ``credit`` is each winner's chance.

    A bold plan leaves voters out, or stops well before the winner is safe.
    """

    rehearsal: Rehearsal
    caution: float
    outcome: Outcome
    credit: Floats
    truths: int
    is_bold: bool

    @cached_property
    def cost(self) -> float:
        """The mean cost of an item."""
        return float(self.outcome.cost.mean())

    @cached_property
    def accuracy(self) -> float:
        """The share of the items that it is expected to get right."""
        # Of hundreds of bold plans, one matches the whole panel on a few items by luck.
        luck = _LUCKY_ITEMS * self.is_bold
        return float((self.credit.sum() - luck) / len(self.credit))

    @property
    def noise(self) -> float:
        """The standard error of its accuracy, as far as that much may be given up."""
        if not self.truths:
            return _NOISE_WITHOUT_TRUTH
        variance = abs(self.accuracy * (1 - self.accuracy)) / self.truths
        return min(math.sqrt(variance), _MOST_NOISE)

    def clears(self, target: float) -> bool:
        """Say whether all of its results together are safely above a target."""
        margin = 3 * math.sqrt(target * (1 - target) / max(self.truths, 1))
        return self.accuracy >= target + margin

    @cached_property
    def evidence(self) -> Floats:
        """What each winner's confidence is made from."""
        return self.rehearsal.evidence(self.outcome)

    @cached_property
    def asked(self) -> Mask:
        """Which voters it asks at least once."""
        return self.rehearsal.asked(self.outcome)

    @cached_property
    def risk(self) -> float:
        """The error among its surest results, averaged over how many are accepted."""
        errors = 1 - self.credit[np.argsort(-self.evidence.sum(1), kind="stable")]
        return float(np.mean(errors.cumsum() / np.arange(1, len(errors) + 1)))


def candidates(
    sheet: Sheet, everyone: Model, fitter: Fitter, costs: Floats
) -> list[Candidate]:
    """Return plans from the cheapest up. ``everyone`` stands in where there is no truth."""
    target = np.where(sheet.known, sheet.certainties(), everyone.chances(sheet))
    found, truths = [], int(sheet.known.sum())
    for number, lineup in enumerate(_lineups(sheet, target, everyone, fitter, costs)):
        rehearsal = Rehearsal(sheet, lineup, costs)
        for caution in _CAUTIONS if len(lineup.order) > 1 else [1]:
            outcome = rehearsal.play(caution)
            credit = target[outcome.winner, np.arange(sheet.items)]
            credit[outcome.winner == BLANK] = 0
            is_bold = number > 0 or caution not in _CAREFUL_CAUTIONS
            found.append(
                Candidate(rehearsal, caution, outcome, credit, truths, is_bold)
            )
    return sorted(
        found, key=lambda plan: (round(plan.cost, 9), len(plan.rehearsal.lineup.order))
    )


def choose(plans: list[Candidate], goal: Goal) -> Candidate:
    """Return the most accurate plan within a budget; without one, the cheapest as good.

    A target that would send results to review also needs a telling confidence.
    Between plans that cost about the same, fewer voters win. If no plan is within the
    budget, the cheapest of all is returned.
    """
    if goal.budget is not None:
        affordable = [plan for plan in plans if goal.affords(plan.cost)]
        return max(affordable or plans[:1], key=lambda plan: plan.accuracy)
    best = max(plans, key=lambda plan: plan.accuracy)
    as_good = [plan for plan in plans if plan.accuracy >= best.accuracy - best.noise]
    if goal.target is not None and not as_good[0].clears(float(goal.target)):
        least = min(plan.risk for plan in as_good)
        allowed = least + least / 10 + 0.0005  # the last, for a risk that is nearly 0
        as_good = [plan for plan in as_good if plan.risk <= allowed]
    as_cheap = [p for p in as_good if p.cost <= as_good[0].cost * ABOUT_THE_SAME_COST]
    return min(as_cheap, key=lambda plan: len(plan.rehearsal.lineup.order))


def _lineups(
    sheet: Sheet, target: Floats, everyone: Model, fitter: Fitter, costs: Floats
) -> Iterator[Lineup]:
    """Yield everyone, then the heaviest few, then the short lists that a search finds."""
    hits = np.bincount(sheet.voter, sheet.credit(target), sheet.voters)
    log_odds = logit((hits + 1) / (sheet.answers + 2))
    # A voter that is down may be down all day, so a reserve's price matters too.
    merit = log_odds - np.log(costs + costs.mean() / 1000 + 1e-300) / 2
    by_merit = fitter.voters[np.argsort(-merit[fitter.voters], kind="stable")]

    def lineup(voters: Ints, model: Model) -> Lineup:
        order = voters[model.weights[voters] >= LEAST_WEIGHT]
        reserves = by_merit[~np.isin(by_merit, order)]
        return Lineup(order, reserves, model.with_lone(reserves, log_odds[reserves]))

    def by_value(voters: Ints, model: Model) -> Lineup:
        weights = model.weights[voters].clip(LEAST_WEIGHT)
        return lineup(voters[np.lexsort((-weights, costs[voters] / weights))], model)

    yield by_value(fitter.voters, everyone)

    kept = sample(sheet.known, _MAX_IMITATED)
    some = sheet.only_items(kept)

    def model_of(voters: Ints) -> Model:
        theirs = some.only_votes(np.isin(some.voter, voters))
        return fitter.imitate(theirs, target[:, kept])

    heaviest = by_merit[np.argsort(-everyone.weights[by_merit])[:_SHORTLIST]]
    if len(by_merit) > _SHORTLIST and sheet.regulars[heaviest].all():
        yield by_value(heaviest, model_of(heaviest))
    for few in map(np.array, promising_orders(sheet, target, costs)):
        yield lineup(few, model_of(few))
