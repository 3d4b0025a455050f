"""What a batch's report shows beyond its summary."""

import heapq
import statistics
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from consensus.judging.agreement import Alpha
from consensus.judging.swap import is_flip
from consensus.judging.verdicts import Verdict
from protocol.messages import BallotKind
from protocol.results import RoundRecord

MOST_DISPUTED = 50


@dataclass(slots=True)
class Closeness:
    """A judge's blind votes beside the panel's winners.

    ``total`` counts those that agree or, for numbers, adds up the distances.
    """

    rows: int = 0
    total: float = 0


class ReportFigures:
    """The winners, the judges' agreement in the blind round, and the most disputed rows."""

    def __init__(self, judges: Iterable[str], ballot: BallotKind) -> None:
        self.ballot = ballot
        self.winners: Counter[Any] = Counter()
        self.closeness = {name: Closeness() for name in judges}
        self.alpha = Alpha(numeric=ballot == "number")
        self._disputed: list[tuple[float, int, Verdict]] = []

    @property
    def disputed(self) -> list[Verdict]:
        """The rows on which the judges differed most, the worst first."""
        return [verdict for *_, verdict in sorted(self._disputed, reverse=True)]

    def add(self, verdict: Verdict) -> None:
        """Take one row."""
        if verdict.winner is not None:
            self.winners[verdict.winner] += 1
        if not verdict.final:
            return
        first, winner = verdict.result["history"][0], verdict.result["winner"]
        votes = [each["vote"] for each in first["votes"]]
        self.alpha.add([tuple(v) if isinstance(v, list) else v for v in votes])
        for each in first["votes"] if winner is not None else ():
            closeness = self.closeness[each["agent_id"]]
            closeness.rows += 1
            closeness.total += self._compare(each["vote"], winner)
        if dispute := self._dispute(first):
            heapq.heappush(self._disputed, (dispute, -verdict.position, verdict))
            if len(self._disputed) > MOST_DISPUTED:
                heapq.heappop(self._disputed)

    def _compare(self, vote: Any, winner: Any) -> float:
        match self.ballot:
            case "number":
                return float(abs(vote - winner))
            case "ranking":
                return bool(vote[0] == winner)
            case "approval":
                return winner in vote
        return bool(vote == winner)

    def _dispute(self, first: RoundRecord) -> float:
        """Return the votes' spread, or the share of judges outside the largest camp."""
        votes = [each["vote"] for each in first["votes"]]
        if self.ballot == "number":
            return statistics.pstdev(votes) if len(set(votes)) > 1 else 0
        heard = len(votes) + sum(map(is_flip, first["missing"]))
        largest = max(Counter(map(repr, votes)).values(), default=0)
        return 1 - largest / heard if heard else 0
