"""Which model a sheet gets, and how hard it is pulled toward one weight a voter."""

import numpy as np

from consensus.learning.arrays import Floats, Mask
from consensus.learning.folds import deal_folds
from consensus.learning.labels.agreement import confusions, one_coin
from consensus.learning.labels.models import Model, Weights, Worths
from consensus.learning.labels.sheet import Sheet

_PRIOR_PER_ITEM = 3  # what the prior weights of an item's voters add up to
_RIDGES = (200.0, 30.0, 5.0, 1.5)
_MAX_TRIAL_VOTES = 200_000


class Fitter:
    """Fits models to parts of one sheet, starting from what its agreement suggests."""

    def __init__(self, sheet: Sheet) -> None:
        self.voters = np.flatnonzero(sheet.answers)  # those who ever answered
        self.one_coin = one_coin(sheet)
        self._confusions = confusions(sheet) if sheet.is_closed else None
        # Halfway between equal weights and EM's: unlabelled items say something, but
        # they mislead where most voters are wrong together.
        weights = self.one_coin.weights
        shape = (1 + weights / np.average(weights, weights=sheet.answers)) / 2
        self._shape: Floats = shape * (sheet.answers > 0)
        self._ridge = self._choose_ridge(sheet) if sheet.is_closed else 0.0

    def weights(self, sheet: Sheet) -> Weights:
        """Return one weight a voter, fitted to the sheet's truth if it has any."""
        if not sheet.telling.any():
            return Weights(self.one_coin.weights)
        labelled = sheet.only_items(sheet.telling)
        return Weights.fit(labelled, labelled.certainties(), self._prior(labelled))

    def model(self, sheet: Sheet) -> Model:
        """Return the best model of all the voters, fitted to the truth if there is any."""
        if not self._confusions:
            return self.weights(sheet)
        if not sheet.telling.any():
            return Worths(self._confusions.logs, self._confusions.prior)
        labelled = sheet.only_items(sheet.telling)
        return self.imitate(labelled, labelled.certainties())

    def imitate(self, sheet: Sheet, target: Floats) -> Model:
        """Return the model that comes closest to a target with the sheet's votes."""
        prior = self._prior(sheet)
        if self._confusions:
            return Worths.fit(sheet, target, prior, self._confusions, self._ridge)
        return Weights.fit(sheet, target, prior)

    def _prior(self, sheet: Sheet) -> Floats:
        voters_per_item = max(sheet.answers.sum() / sheet.items, 1)
        return self._shape * _PRIOR_PER_ITEM / voters_per_item

    def _choose_ridge(self, sheet: Sheet) -> float:
        """Loosen the ridge for as long as held-out truths get clearly likelier."""
        labelled = sheet.only_items(sheet.telling & sheet.sample(_MAX_TRIAL_VOTES))
        if not (folds := deal_folds(labelled.known)):
            return _RIDGES[0]
        best, surprise = _RIDGES[0], self._surprise(labelled, folds, _RIDGES[0])
        for ridge in _RIDGES[1:]:
            looser = self._surprise(labelled, folds, ridge)
            saved = surprise - looser
            if saved.mean() <= saved.std() / np.sqrt(len(saved)):
                break
            best, surprise = ridge, looser
        return best

    def _surprise(self, sheet: Sheet, folds: list[Mask], ridge: float) -> Floats:
        """Return minus the log of each truth's chance, in a model fitted without it."""
        assert self._confusions
        chance = []
        for held in folds:
            seen, unseen = sheet.only_items(~held), sheet.only_items(held)
            model = Worths.fit(
                seen, seen.certainties(), self._prior(seen), self._confusions, ridge
            )
            chance.append((model.chances(unseen) * unseen.certainties()).sum(0))
        return np.asarray(-np.log(np.concatenate(chance) + 1e-9))
