"""Aggregators for votes that are lists of options, best first and perhaps partial."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from protocol.aggregators.base import Aggregator, Votes, untied
from protocol.messages import Choice

_MAX_RUNOFFS = 2000


class _Scoring(Aggregator):
    """Each place on a list is worth some points for each unit of weight; the most win."""

    def points(self, place: int, options: int) -> int:
        """Return what a place, counted from 1, is worth among this many options."""
        raise NotImplementedError

    def aggregate(self, votes: Sequence[Any]) -> Choice:
        votes = Votes.of(votes, self.ballot)
        return votes.sole_leader(self._scores(votes))

    def is_settled(self, votes: Votes, seats: Sequence[int]) -> bool:
        most = votes.roster.weight_of(seats) * self.points(1, len(votes.options))
        return votes.roster.outlasts(self._scores(votes), most)

    def _scores(self, votes: Votes) -> dict[Choice, int]:
        scores = dict.fromkeys(votes.options, 0)
        for listed, units in votes.sums.items():
            for place, option in enumerate(listed, 1):
                scores[option] += units * self.points(place, len(scores))
        return scores


class ApprovalAggregator(_Scoring):
    """Each option on a list gets that agent's whole weight; the heaviest wins."""

    ballot = "approval"

    def points(self, place: int, options: int) -> int:
        return 1


class BordaAggregator(_Scoring):
    """Of n options, first place scores n - 1 times the weight; unlisted ones score 0."""

    ballot = "ranking"

    def points(self, place: int, options: int) -> int:
        return options - place


class InstantRunoffAggregator(Aggregator):
    """Drops the lightest option until one holds most of the weight still in play.

    When several are lightest, every order of dropping them is tried, and options
    that win under different orders are tied. Should that take more than 2,000
    counts, all options not yet ruled out are tied.
    """

    ballot = "ranking"

    def aggregate(self, votes: Sequence[Any]) -> Choice:
        votes = Votes.of(votes, self.ballot)
        slack = votes.roster.slack
        winners: set[Choice] = set()
        fields = [frozenset(votes.options)]
        seen = set(fields)
        for counted, field in enumerate(fields):
            if counted >= _MAX_RUNOFFS:
                winners |= field
                continue
            firsts = self._first_choices(votes, field)
            heaviest = max(firsts, key=firsts.__getitem__)
            if len(firsts) == 1 or 2 * firsts[heaviest] > firsts.total() + slack:
                winners.add(heaviest)
                continue
            lightest, standing = min(firsts.values()), frozenset(firsts)
            for option in votes.options:
                if option in standing and firsts[option] <= lightest + slack:
                    if (rest := standing - {option}) not in seen:
                        seen.add(rest)
                        fields.append(rest)  # pylint: disable=modified-iterating-list
        return untied(list(winners))

    def is_settled(self, votes: Votes, seats: Sequence[int]) -> bool:
        units = votes.roster.weight_of(seats)
        reach, field = units + votes.roster.slack, frozenset(votes.options)
        while units:
            firsts = self._first_choices(votes, field)
            if 2 * max(firsts.values()) > firsts.total() + reach:
                break
            # The same option must be dropped next, after any that only they put first.
            lightest, *others = sorted(firsts, key=firsts.__getitem__)
            if (
                firsts[lightest] <= reach
                or firsts[others[0]] - firsts[lightest] <= reach
            ):
                return False
            field = frozenset(others)
        return True

    @staticmethod
    def _first_choices(votes: Votes, field: frozenset[Choice]) -> Counter[Choice]:
        firsts: Counter[Choice] = Counter()
        for ranking, units in votes.sums.items():
            for option in ranking:
                if option in field:
                    firsts[option] += units
                    break
        return +firsts


class SchulzeAggregator(Aggregator):
    """The Schulze method on margins. A listed option beats every unlisted one."""

    ballot = "ranking"

    def aggregate(self, votes: Sequence[Any]) -> Choice:
        votes = Votes.of(votes, self.ballot)
        places, margins = self._margins(votes)
        every = range(len(places))
        path = [[max(margin, 0) for margin in row] for row in margins]
        for via in every:
            for a in every:
                if first := path[a][via]:
                    legs = zip(path[a], path[via])
                    path[a] = [max(old, min(first, leg)) for old, leg in legs]
        slack = votes.roster.slack
        unbeaten = [
            option
            for option, a in places.items()
            if all(path[a][b] + slack >= path[b][a] for b in every)
        ]
        return untied(unbeaten)

    def is_settled(self, votes: Votes, seats: Sequence[int]) -> bool:
        """Say so of an option that would still beat each other one head to head."""
        units = votes.roster.weight_of(seats)
        places, margins = self._margins(votes)
        for option, a in places.items():
            over_unlisted = sum(n for order, n in votes.sums.items() if option in order)
            narrowest = min([over_unlisted, *margins[a][:a], *margins[a][a + 1 :]])
            if narrowest > units + votes.roster.slack:
                return True
        return not units

    @staticmethod
    def _margins(votes: Votes) -> tuple[dict[Choice, int], list[list[int]]]:
        """Return each listed option's place, and by how much it beats each other."""
        # The work is cubic, and an option that nobody lists can neither win nor matter.
        named = dict.fromkeys(option for ranking in votes.sums for option in ranking)
        places = {option: place for place, option in enumerate(named)}
        every = range(len(places))
        # prefer[a][b]: the weight of those who list a, less those who list b above it.
        listed = [0] * len(places)
        above = [[0] * len(places) for _ in every]
        for ranking, units in votes.sums.items():
            order = [places[option] for option in ranking]
            for rank, a in enumerate(order):
                listed[a] += units
                for b in order[:rank]:
                    above[a][b] += units
        prefer = [[listed[a] - above[a][b] for b in every] for a in every]
        return places, [[prefer[a][b] - prefer[b][a] for b in every] for a in every]
