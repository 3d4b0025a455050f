"""The stop policies that follow a plan."""

from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any

from protocol.answers import BallotForm
from protocol.calibration.plan import Plan, RatingPlan
from protocol.calibration.scores import Scorer, Scores
from protocol.messages import MAY_PASS, Vote
from protocol.policy import Policy, Shortfall
from protocol.roster import Roster


class Queue:
    """A plan's voters by their turn, so that a small panel of a large crowd sorts fast."""

    def __init__(self, plan: Plan) -> None:
        self._order = {voter: turn for turn, voter in enumerate(plan.order)}
        self._reserves = {voter: turn for turn, voter in enumerate(plan.reserves)}

    def order(self, roster: Roster) -> deque[int]:
        """Return the seats that are due to be asked, first to last."""
        return _seats(self._order, roster)

    def reserves(self, roster: Roster) -> deque[int]:
        """Return the seats in reserve, first to last."""
        return _seats(self._reserves, roster)


def _seats(turns: Mapping[str, int], roster: Roster) -> deque[int]:
    present = sorted(roster.seats.keys() & turns.keys(), key=turns.__getitem__)
    return deque(map(roster.seats.__getitem__, present))


class _Planned(Policy):
    """Asks a plan's voters, and then its reserves until somebody has answered."""

    exact = False

    def __init__(
        self, queue: Queue, roster: Roster, form: BallotForm, shortfall: Shortfall
    ) -> None:
        super().__init__(roster, form, shortfall)
        self._queue, self._due = queue, queue.order(roster)
        self._reserves: deque[int] | None = None

    def next_wave(self) -> Sequence[int]:
        if self._due:
            return self._take_due()
        if self._is_answered():
            return []
        if self._reserves is None:
            self._reserves = self._queue.reserves(self.roster)
        return [self._reserves.popleft()] if self._reserves else []

    def _is_answered(self) -> bool:
        raise NotImplementedError

    def _take_due(self) -> list[int]:
        raise NotImplementedError


class AllJudges(_Planned):
    """Asks a rating plan's judges together. A wild rating is no answer."""

    def __init__(
        self,
        queue: Queue,
        plan: RatingPlan,
        roster: Roster,
        form: BallotForm,
        shortfall: Shortfall,
    ) -> None:
        super().__init__(queue, roster, form, shortfall)
        self._plan = plan
        self._ratings: dict[str, float] = {}

    def hear(self, seat: int, vote: Vote, key: Any) -> bool:
        if key is not None:
            self._ratings[vote.agent_id] = key
        return False

    def _is_answered(self) -> bool:
        return bool(self._plan.trusted(self._ratings))

    def _take_due(self) -> list[int]:
        wave = list(self._due)
        self._due.clear()
        return wave


class UntilClear(_Planned):
    """Asks a plan's voters in order, until the lead is as large as the plan demands.

    A wave holds just the voters who would be asked whatever the others in it said.
    """

    def __init__(
        self,
        queue: Queue,
        scorer: Scorer,
        roster: Roster,
        form: BallotForm,
        shortfall: Shortfall,
    ) -> None:
        super().__init__(queue, roster, form, shortfall)
        self._plan, self._scores = scorer.plan, Scores(scorer, form.options)
        self._unheard = sum(map(self._weight, self._due))
        self._failed = 0.0

    def hear(self, seat: int, vote: Vote, key: Any) -> bool:
        if key is not None:
            self._scores.add(vote.agent_id, vote.vote, key)
        elif vote.cause in MAY_PASS:
            self._failed += self._weight(seat)
        return False

    def _is_answered(self) -> bool:
        return self._scores.heard > 0

    def _take_due(self) -> list[int]:
        wave: list[int] = []
        # Those who failed might have said anything, so the lead must outlast them too.
        best_lead = self._scores.lead() - self._failed
        while self._due:
            may_stop = wave or self._is_answered()
            if may_stop and self._plan.is_clear(best_lead, self._unheard):
                break
            wave.append(seat := self._due.popleft())
            best_lead += self._weight(seat)
            self._unheard -= self._weight(seat)
        return wave

    def _weight(self, seat: int) -> float:
        return self._plan.weights[self.roster.ids[seat]]
