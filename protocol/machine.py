"""The weighted-voting protocol, as one state machine.

Roles
    *Agents* have fixed weights and answer calls. One *coordinator* holds the roster,
    counts, and announces the outcome. This machine is all of the coordinator's
    judgement: it takes a message and returns what to send. Whoever drives it owns the
    clock and the wires.

Messages (see ``messages``)
    START_VOTE  to agents   vote_id, options, question
    VOTE        from one    vote_id, round, agent_id, and a vote or the cause of none
    RETRY       to agents   as START_VOTE, with round, tallies, tied, arguments
    RESULT      to all      vote_id, winner, status, rounds
    ABORT       to all      vote_id, reason, rounds

Phases
    collect -> count -> RESULT, or RETRY and collect again, or ABORT.

Rules
    1. Ids are unique. Weights are finite, not negative, and fixed during a vote.
    2. The total is the whole roster's weight, including whoever did not answer.
    3. Consensus: one option leads alone with more than ``threshold`` of the total.
    4. Sums are exact. With float weights, amounts within 1e-12 of the total are equal.
       Neither roster order nor arrival order changes a result.
    5. An agent has one vote a round; duplicate, late and strangers' votes are ignored.
       An agent without a counted vote is missing, and is asked again next round.
    6. A round decides only if more than ``quorum`` of the total voted or abstained,
       and some vote carried weight.

Ways out of a conflict
    7. While rounds are left, RETRY carries the tallies. If the leaders tied, it also
       names them and carries their supporters' reasons: an argumentation round.
    8. After the last round the leader is forced. A tie goes to the heaviest supporter,
       then to the option listed first. Without quorum, or with ``force=False``, ABORT.
    9. Every vote ends with exactly one RESULT or ABORT, sent to all agents.
"""

from collections.abc import Callable, Iterable, Sequence
from numbers import Number
from typing import Any

from protocol.answers import check_options
from protocol.count import Count
from protocol.equality import plain
from protocol.events import RoundClosed, RoundOpened, VoteEnded
from protocol.frozen import FrozenDict
from protocol.messages import (
    Abort,
    AbortReason,
    Call,
    Choice,
    Ending,
    Result,
    Retry,
    StartVote,
    Vote,
)
from protocol.results import NoConsensusError, VoteResult
from protocol.roster import Roster
from protocol.round import BallotBox, Observer
from protocol.rules import Rules

Send = tuple[Sequence[str], Call | Ending]  # the agents to tell, and what


def start_vote(
    rules: Rules, vote_id: str, options: Iterable[Any] | None, question: str
) -> StartVote:
    """Check a caller's request and return the START_VOTE for it."""
    if not isinstance(question, str):
        raise TypeError(f"question must be a string, not {question!r}")
    if not isinstance(vote_id, str):
        raise TypeError(f"vote_id must be a string, not {vote_id!r}")
    if not vote_id:
        raise ValueError("vote_id must not be empty")
    kind = rules.hooks.ballot
    return StartVote(vote_id, check_options(options, kind), question, kind)


class VoteMachine:
    """One vote, from its START_VOTE to its ``ending``.

    ``observer`` is handed each event. ``recorded`` votes, from an earlier run of the
    same vote, are counted in place of asking their agents. If the aggregator fails,
    the vote is aborted and ``error`` says why. ``calls`` counts the agents asked.
    """

    def __init__(
        self,
        rules: Rules,
        roster: Roster,
        call: StartVote,
        observer: Observer | None = None,
        recorded: Sequence[Vote] = (),
    ) -> None:
        self.rules, self.roster, self.vote_id = rules, roster, call.vote_id
        self._observer, self._recorded = observer, recorded
        self.box = BallotBox(rules, roster, rules.form(call.options), call, observer)
        self.round, self.calls = 1, 0
        self.counts: list[Count] = []
        self.ending: Ending | None = None
        self.error: BaseException | None = None
        self.support = 0  # the units of weight behind the winner

    def start(self) -> Send:
        """Open round 1."""
        if self._observer:
            self._observer(RoundOpened(self.vote_id, 1, (), ()))
        return self._advance()

    def receive(self, vote: Vote) -> Send | None:
        """Take a VOTE. A deadline is a VOTE with the cause ``timeout``."""
        if vote.round == self.round and vote.vote_id == self.vote_id:
            try:
                if not self.box.accept(vote):
                    return None
            except BaseException as error:  # pylint: disable=broad-exception-caught
                return self._fail(error)
            return self._advance()
        return None

    def overdue(
        self, number: int, agent_ids: Iterable[str], after: float
    ) -> list[Vote]:
        """Return a timeout VOTE for each of these agents that round ``number`` awaits."""
        pending = self.box.pending if number == self.round else {}
        detail = f"no answer in {after:g} s"
        return [
            Vote(self.vote_id, number, agent_id, cause="timeout", detail=detail)
            for agent_id in agent_ids
            if agent_id in pending
        ]

    def cancel(self) -> Send | None:
        """Abort the vote, unless it has ended. Votes cast so far stay in the history."""
        if self.ending:
            return None
        self._count()
        return self._end(self._abort("cancelled"))

    def play(self, answer: Callable[[str, Call], Vote]) -> Ending:
        """Run the whole vote. ``answer`` gives an agent's VOTE on a call at once."""
        agent_ids, message = self.start()
        while isinstance(message, Call):
            for agent_id in agent_ids:
                if self.box.accept(answer(agent_id, message)):
                    break
            agent_ids, message = self._advance()
        return message

    def result(self) -> VoteResult:
        """Return the ended vote as plain data, built anew on each call."""
        ending, roster, last = self.ending, self.roster, self.counts[-1]
        won = ending if isinstance(ending, Result) else None
        history = [count.record() for count in self.counts]
        return {
            "vote_id": self.vote_id,
            "status": won.status if won else "aborted",
            "winner": won.winner if won else None,
            "consensus": self.is_consensus(),
            "support": self.support / roster.total,
            "rounds": self.round,
            "tie_broken": bool(won and last.tied),
            "reason": ending.reason if isinstance(ending, Abort) else None,
            "total_weight": roster.total_weight,
            "tallies": history[-1]["tallies"].copy(),
            "tokens": sum(count.box.tokens for count in self.counts),
            "history": history,
        }

    def is_consensus(self) -> bool:
        """Say whether rule 3 holds for the winner."""
        ending, roster = self.ending, self.roster
        if not isinstance(ending, Result) or ending.status != "decided":
            return False
        return self.support >= roster.quota and (
            self.box.form.kind == "number"
            or roster.leaders(self.counts[-1].units) == [ending.winner]
        )

    def _advance(self) -> Send:
        try:
            while True:
                box = self.box
                if not box.ask():
                    if ending := self._close_round():
                        break
                    self._retry()
                elif not (self._recorded and self._replay()):
                    self.calls += len(box.pending)
                    return tuple(box.pending), box.call
        except BaseException as error:  # pylint: disable=broad-exception-caught
            return self._fail(error)
        return self._end(ending)

    def _fail(self, error: BaseException) -> Send:
        """End the vote because its aggregator, which may be anyone's code, raised."""
        self.error = error
        self._count()
        return self._end(self._abort("error"))

    def _count(self) -> Count:
        if len(self.counts) < self.round:
            self.box.close()
            self.counts.append(Count(self.box))
        return self.counts[-1]

    def _replay(self) -> bool:
        this_round = (vote for vote in self._recorded if vote.round == self.round)
        return any(map(self.box.accept, this_round))

    def _close_round(self) -> Ending | None:
        count = self._count()
        ending = self._judge(count)
        if isinstance(ending, Result):
            self.support = self.rules.hooks.support(count.units, ending.winner)
        if self._observer:
            tallies, total = FrozenDict(count.tallies()), self.roster.total_weight
            self._observer(
                RoundClosed(
                    self.vote_id, self.round, tallies, total, count.tied, count.quorum
                )
            )
        return ending

    def _judge(self, count: Count) -> Ending | None:
        rules = self.rules
        leaders: Sequence[Choice] = ()
        if count.quorum:
            try:
                winner = rules.aggregator.aggregate(count.votes)
            except NoConsensusError as error:
                leaders = error.leaders
            else:
                if winner is None:
                    raise TypeError(
                        "aggregate() must return a winner or raise NoConsensusError"
                    )
                if not isinstance(winner, str) and isinstance(winner, Number):
                    winner = plain(winner)
                return Result(self.vote_id, winner, "decided", self.round)
        leaders = leaders or self.roster.leaders(count.units)
        if len(leaders) > 1:
            count.tied = tuple(self.box.form.in_order(leaders))
        if self.round < rules.max_rounds:
            return None
        if not count.quorum:
            return self._abort("no_quorum")
        if not (rules.force and rules.hooks.may_force):
            return self._abort("no_consensus")
        winner = count.break_tie() if count.tied else leaders[0]
        return Result(self.vote_id, winner, "forced", self.round)

    def _retry(self) -> None:
        box, count = self.box, self.counts[-1]
        self.round += 1
        call = Retry(
            self.vote_id,
            box.call.options,
            box.call.question,
            box.call.ballot,
            self.round,
            FrozenDict(count.tallies()),
            count.tied,
            count.arguments() if count.tied else (),
            FrozenDict(count.previous()),
        )
        self.box = BallotBox(self.rules, self.roster, box.form, call, self._observer)
        if self._observer:
            self._observer(
                RoundOpened(self.vote_id, self.round, call.tied, call.arguments)
            )

    def _abort(self, reason: AbortReason) -> Abort:
        return Abort(self.vote_id, reason, self.round)

    def _end(self, ending: Ending) -> Send:
        self.ending = ending
        if self._observer:
            self._observer(VoteEnded(self.vote_id, self.result()))
        return self.roster.ids, ending
