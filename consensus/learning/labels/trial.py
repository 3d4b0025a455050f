"""Choosing a plan, and cross-validating the whole of that choice."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit  # pylint: disable=no-name-in-module

from consensus.learning.arrays import BLANK, Floats, Mask
from consensus.learning.folds import deal_folds
from consensus.learning.goal import Goal
from consensus.learning.labels.confidence import fit_logistic, log_odds
from consensus.learning.labels.fitting import Fitter
from consensus.learning.labels.planning import (
    ABOUT_THE_SAME_COST,
    Candidate,
    candidates,
    choose,
)
from consensus.learning.labels.promise import Ranking
from consensus.learning.labels.sheet import Sheet
from protocol.calibration.plan import LEAST_DOUBT

_FRONTIER_STEPS = 7


@dataclass
class Contender:
    """A way to decide: its mean cost, and which held-out items it got right."""

    cost: float
    right: Mask


class Trial:
    """The plan that ``goal`` picks, beside the cheaper and dearer ones that it passes over.

    ``fair`` marks the items whose truths are a random sample. Each is scored by a plan
    that was searched for, fitted and chosen without it.
    """

    def __init__(
        self, sheet: Sheet, fair: Mask, plans: list[Candidate], goal: Goal
    ) -> None:
        self.sheet, self._goal, self.fair = sheet, goal, fair
        self.folds = deal_folds(fair)
        self.chosen = choose(plans, goal)
        self.panel = self._contender(self.chosen.cost)
        self.others = [self._contender(cost) for cost in _frontier_costs(plans)]
        self.everyone = self._contender(0)
        self._log_odds = np.zeros(sheet.items)
        self._is_answered = np.zeros(sheet.items, bool)

    def run(self, fitter: Fitter, costs: Floats, on_fold: Callable[[], Any]) -> None:
        """Score every contender on each fold in turn."""
        truth = self.sheet.truth
        for held in self.folds:
            seen = self.sheet.hiding(held)
            everyone = fitter.model(seen)
            plans = candidates(seen, everyone, fitter, costs)
            chosen = choose(plans, self._goal)
            winners = [
                (self.panel, chosen.outcome.winner),
                (self.everyone, everyone.chances(seen).argmax(0)),
            ]
            for other in self.others:
                # A plan's cost differs a little from fold to fold.
                plan = choose(plans, Goal(other.cost * ABOUT_THE_SAME_COST))
                winners.append((other, plan.outcome.winner))
            for contender, winner in winners:
                contender.right[held] = (winner == truth)[held]
            factors = self._fit_confidence(chosen, self.fair & ~held)
            self._log_odds[held] = log_odds(factors, chosen.evidence[held])
            self._is_answered[held] = chosen.outcome.winner[held] != BLANK
            on_fold()
        self.everyone.cost = float(costs[self.sheet.voter].sum() / len(truth))

    def confidence(self) -> tuple[Floats, Ranking]:
        """Return the chosen plan's factors of confidence, and the held-out ranking.

        Confidence fitted on the items that a plan has seen is too high. The held-out
        items show by how much, and the factors are corrected for it.
        """
        held_out = self._log_odds[self._is_answered, None]
        right = self.panel.right[self._is_answered]
        correction = fit_logistic(held_out, right)
        factors = correction[1] * self._fit_confidence(self.chosen, self.fair)
        factors[0] += correction[0]
        return factors, Ranking(_chance(log_odds(correction, held_out)), right)

    def confidences(self, factors: Floats) -> Floats:
        """Return the chosen plan's confidence in each fair item that it decides."""
        decided = self.fair & (self.chosen.outcome.winner != BLANK)
        return _chance(log_odds(factors, self.chosen.evidence[decided]))

    def _contender(self, cost: float) -> Contender:
        return Contender(cost, np.zeros(self.sheet.items, bool))

    def _fit_confidence(self, plan: Candidate, items: Mask) -> Floats:
        decided = items & (plan.outcome.winner != BLANK)
        right = plan.outcome.winner == self.sheet.truth
        return fit_logistic(plan.evidence[decided], right[decided])


def _chance(odds: Floats) -> Floats:
    return np.asarray(np.minimum(expit(odds), 1 - LEAST_DOUBT))


def _frontier_costs(plans: list[Candidate]) -> list[float]:
    """Return the costs of a few good plans, from the cheapest to the most accurate."""
    most = choose(plans, Goal(plans[-1].cost)).cost
    least = next((plan.cost for plan in plans if plan.cost), 0)
    budgets = np.geomspace(least, most, _FRONTIER_STEPS).tolist() if most else []
    return sorted({choose(plans, Goal(budget)).cost for budget in [0, *budgets]})
