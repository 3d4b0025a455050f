"""Aggregators that count as a weight file's plan says."""

from collections.abc import Iterator, Sequence
from typing import Any

from protocol.aggregators.base import Aggregator, Votes, untied
from protocol.calibration.plan import TOLERANCE, RatingPlan
from protocol.calibration.scores import Scorer, Scores
from protocol.messages import Choice


def _cast(votes: Votes) -> Iterator[tuple[str, Any]]:
    """Yield each voter with its vote, by name, so that roster order changes no sum."""
    seats = zip(votes.roster.ids, votes.choices)
    yield from sorted((name, vote) for name, vote in seats if vote is not None)


class CalibratedAggregator(Aggregator):
    """The answer with the top score wins, and has a confidence."""

    def __init__(self, scorer: Scorer) -> None:
        self._scorer, self.cutoff = scorer, scorer.plan.cutoff

    def aggregate(self, votes: Sequence[Any]) -> Choice:
        leaders: list[Any] = self._scores(Votes.of(votes)).leaders()
        return untied(leaders)

    def is_settled(self, votes: Votes, seats: Sequence[int]) -> bool:
        reach = sum(votes.roster.plain_weights[seat] for seat in seats)
        return self._scores(votes).lead() > reach + TOLERANCE

    def confidence(self, votes: Votes, winner: Any) -> float:
        return self._scores(votes).confidence()

    def _scores(self, votes: Votes) -> Scores:
        scores = Scores(self._scorer, votes.options)
        for voter, answer in _cast(votes):
            scores.add(voter, answer, key=answer)
        return scores


class CalibratedAverage(Aggregator):
    """The weighted mean of ratings, once each judge's offset and scale are allowed for."""

    ballot = "number"

    def __init__(self, plan: RatingPlan) -> None:
        self._plan = plan

    def aggregate(self, votes: Sequence[Any]) -> float:
        return self._plan.mean(dict(_cast(Votes.of(votes, self.ballot))))
