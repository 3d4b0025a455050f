"""Counting labels as a plan says: each answer's score, the lead, and the confidence."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from functools import lru_cache

from protocol.arithmetic import top_two
from protocol.calibration.plan import LEAST_DOUBT, TOLERANCE, LabelPlan
from protocol.equality import Normalize
from protocol.messages import Choice


class Scorer:
    """Knows a plan's labels by the key that ``normalize`` gives them."""

    def __init__(self, plan: LabelPlan, normalize: Normalize) -> None:
        self.plan = plan
        places = {normalize(label): place for place, label in enumerate(plan.labels)}
        self.place_of = lru_cache(maxsize=1024, typed=True)(
            lambda answer: places.get(normalize(answer)) if places else None
        )


class Scores:
    """One round's scores so far. An answer is held under its label's name, or its key."""

    def __init__(self, scorer: Scorer, options: Sequence[Choice]) -> None:
        self._plan = plan = scorer.plan
        self._place_of = scorer.place_of
        self.heard = 0.0
        # The labels that can win, by their place in the plan, as this vote names them.
        self._names: dict[int, Choice] = dict(enumerate(plan.labels))
        if options and plan.labels:
            places = list(map(scorer.place_of, options))
            times = Counter(places)
            self._names = {
                place: option
                for place, option in zip(places, options)
                if place is not None and times[place] == 1
            }
        self._labels = {place: plan.bias[place] for place in self._names}
        self._others: dict[Hashable, float] = {}
        if plan.labels:
            named = set(self._names.values())
            self._others = {option: 0.0 for option in options if option not in named}

    def add(self, voter: str, answer: Choice, key: Hashable) -> None:
        """Count a vote, whose answer is tallied under ``key``."""
        weight, place = self._plan.weights[voter], self._place_of(answer)
        self.heard += weight
        if place is None or place not in self._labels:
            self._others[key] = self._others.get(key, 0) + weight
            return
        self._names[place] = answer
        if table := self._plan.worth.get(voter):
            for label in self._labels:
                self._labels[label] += table[place][label]
        else:
            self._labels[place] += weight

    def by_answer(self) -> dict[Hashable, float]:
        """Return the score of each answer that can win."""
        scores = self._others.copy()
        for place, score in self._labels.items():
            scores[self._names[place]] = score
        return scores

    def lead(self) -> float:
        """Return the gap between the top two scores."""
        first, second = top_two([*self._labels.values(), *self._others.values()])
        return float(first - second)

    def leaders(self) -> list[Hashable]:
        """Return the answers that share the top score."""
        scores = self.by_answer()
        floor = max(scores.values()) - TOLERANCE
        return [answer for answer, score in scores.items() if score >= floor]

    def confidence(self) -> float:
        """Return the chance that a leader is right."""
        plan, fit = self._plan, self._plan.confidence
        top, *rivals = sorted(self.by_answer().values(), reverse=True)
        if plan.other is not None:
            rivals.append(plan.other)
        doubt = sum(math.exp(min(rival - top, 100)) for rival in rivals) + LEAST_DOUBT
        share = self.lead() / self.heard
        log_odds = fit.base - fit.odds * math.log(doubt) + fit.share * share
        return min((1 + math.tanh(log_odds / 2)) / 2, 1 - LEAST_DOUBT)
