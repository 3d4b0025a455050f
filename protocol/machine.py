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
       then to the option listed first. Without quorum or a leader, or with
       ``force=False``, ABORT.
    9. Every vote ends with exactly one RESULT or ABORT, sent to all agents.

Failures
    10. An error or a timeout is no opinion. If the agents that met one could have
        changed a round's quorum, winner or leaders, the result is *provisional*.
        A *patient* vote then stops, to go on once the failure has passed. Its ledger
        may have it stop rather than show agents tallies that a failure has changed.
    11. A refusal stands: that agent is not asked again in the vote. If the others
        cannot make a quorum, ABORT at once.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Protocol

from protocol.answers import check_data, check_options
from protocol.count import Count
from protocol.events import (
    AgentMissing,
    Event,
    Observer,
    RoundClosed,
    RoundOpened,
    VoteCast,
    VoteEnded,
)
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
from protocol.results import NoConsensusError, Status, VoteResult
from protocol.roster import Roster
from protocol.round import Round
from protocol.rules import Rules

Send = tuple[Sequence[str], Call | Ending]  # the agents to tell, and what

_NO_DATA = FrozenDict()


class Ledger(Protocol):
    """Where a vote's answers are kept from one run to the next."""

    # True if a patient vote must not go on from any round that had a failure.
    needs_whole_rounds: bool

    def recall(self, call: Call, agent_ids: Sequence[str]) -> Iterable[Vote]:
        """Return the VOTEs that these agents have already given on this call."""

    def record(self, call: Call, vote: Vote) -> None:
        """Keep a new VOTE, as it was counted."""


def start_vote(
    rules: Rules,
    vote_id: str,
    options: Iterable[Any] | None,
    question: str,
    data: Mapping[str, Any] | None = None,
) -> StartVote:
    """Check a caller's request and return the START_VOTE for it."""
    if not isinstance(question, str):
        raise TypeError(f"question must be a string, not {question!r}")
    if not isinstance(vote_id, str):
        raise TypeError(f"vote_id must be a string, not {vote_id!r}")
    if not vote_id:
        raise ValueError("vote_id must not be empty")
    return StartVote(
        vote_id=vote_id,
        options=check_options(options, rules.hooks.ballot),
        question=question,
        ballot=rules.hooks.ballot,
        data=_NO_DATA if data is None else check_data(data),
        scale=rules.scale,
        may_cancel=getattr(rules.policy, "may_cancel", False),
    )


class VoteMachine:  # pylint: disable=too-many-instance-attributes
    """One vote, from its START_VOTE to its ``ending``.

    ``observer`` is handed each event. Answers in the ``ledger`` are counted in place of
    asking their agents, and ``calls`` counts those who were asked. A ``patient`` vote is
    cancelled after a provisional round, to go on once the failure has passed. If the
    aggregator or the ledger raises, the vote is aborted and ``error`` says why.
    """

    def __init__(
        self,
        rules: Rules,
        roster: Roster,
        call: StartVote,
        observer: Observer | None = None,
        ledger: Ledger | None = None,
        patient: bool = False,
    ) -> None:
        self.rules, self.roster, self.vote_id = rules, roster, call.vote_id
        self._observer, self._ledger, self._patient = observer, ledger, patient
        self._form = rules.form(call.options)
        self._box = self._open(call)
        self.round, self.calls = 1, 0
        self.counts: list[Count] = []
        self.ending: Ending | None = None
        self.error: BaseException | None = None
        self.provisional = False
        self.support = 0  # the units of weight behind the winner
        self.confidence: float | None = None
        self._refusals: dict[str, str] = {}  # the detail of each, by its agent
        self._objection = ""  # why the aggregator decided nothing in the last round

    @property
    def status(self) -> Status:
        """How the vote ended."""
        return self.ending.status if isinstance(self.ending, Result) else "aborted"

    @property
    def winner(self) -> Choice | None:
        """The option that was decided or forced, if one was."""
        return self.ending.winner if isinstance(self.ending, Result) else None

    def start(self) -> Send:
        """Open round 1."""
        if self._observer:
            self._observer(RoundOpened(self.vote_id, round=1, tied=(), arguments=()))
        try:
            return self._advance()
        except Exception as error:  # pylint: disable=broad-exception-caught
            return self._stop(error)

    def receive(self, vote: Vote) -> Send | None:
        """Take a VOTE. A deadline is a VOTE with the cause ``timeout``."""
        if vote.round != self.round or vote.vote_id != self.vote_id:
            return None
        box = self._box
        try:
            if not (counted := box.accept(vote)):
                return None
            if self._ledger:
                self._ledger.record(box.call, counted)
            if self._observer:
                self._observer(self._event(counted))
            return None if box.pending else self._advance()
        except Exception as error:  # pylint: disable=broad-exception-caught
            return self._stop(error)

    def play(self, answer: Callable[[str, Call], Vote]) -> Ending:
        """Run the whole vote, and raise its ``error``. ``answer`` gives a VOTE at once."""
        agent_ids, message = self.start()
        while isinstance(message, Call):
            for agent_id in agent_ids:
                if send := self.receive(answer(agent_id, message)):
                    agent_ids, message = send
                    break
            else:
                raise ValueError("an answer is not its agent's VOTE in this round")
        if self.error:
            raise self.error
        return message

    def overdue(
        self, number: int, agent_ids: Iterable[str], after: float
    ) -> list[Vote]:
        """Return a timeout VOTE for each of these agents that round ``number`` awaits."""
        pending = self._box.pending if number == self.round else {}
        detail = f"no answer in {after:g} s"
        return [
            Vote(self.vote_id, number, agent_id, cause="timeout", detail=detail)
            for agent_id in agent_ids
            if agent_id in pending
        ]

    def cancel(self, error: BaseException | None = None) -> Send | None:
        """Abort the vote, unless it has ended. Votes cast so far stay in the history."""
        return None if self.ending else self._stop(error)

    def result(self) -> VoteResult:
        """Return the ended vote as plain data, built anew on each call."""
        ending, roster, cutoff = self.ending, self.roster, self.rules.hooks.cutoff
        status = self.status
        history = [count.record() for count in self.counts]
        tokens, costs = 0, []
        for count in self.counts:
            for vote in count.box.paid:
                tokens += vote.tokens
                if vote.usage and vote.usage.cost is not None:
                    costs.append(vote.usage.cost)
        return {
            "vote_id": self.vote_id,
            "status": status,
            "winner": self.winner,
            "consensus": self.is_consensus(),
            "support": self.support / roster.total,
            "rounds": self.round,
            "tie_broken": status != "aborted" and bool(self.counts[-1].tied),
            "provisional": self.provisional,
            "confidence": self.confidence,
            "review": cutoff is not None and (self.confidence or 0) < cutoff,
            "reason": ending.reason if isinstance(ending, Abort) else None,
            "detail": self._objection,
            "total_weight": roster.total_weight,
            "tallies": history[-1]["tallies"].copy(),
            "tokens": tokens,
            "cost": math.fsum(costs) if costs else None,
            "history": history,
        }

    def is_consensus(self) -> bool:
        """Say whether rule 3 holds for the winner."""
        ending, roster = self.ending, self.roster
        if not isinstance(ending, Result) or ending.status != "decided":
            return False
        return self.support >= roster.quota and (
            self._form.kind == "number"
            or roster.leaders(self.counts[-1].units) == [ending.winner]
        )

    def _open(self, call: Call) -> Round:
        policy = self.rules.policy(self.roster, self._form, self.rules.shortfall)
        return Round(self.roster, self._form, call, policy)

    def _advance(self) -> Send:
        """Go through waves and rounds until someone must be asked, or the vote ends."""
        while True:
            box = self._box
            if box.ask():
                if self._refusals:
                    self._count_unasked(self._standing_refusals())
                if self._ledger and box.pending:
                    self._count_unasked(
                        self._ledger.recall(box.call, tuple(box.pending))
                    )
                if box.pending:
                    self.calls += len(box.pending)
                    return tuple(box.pending), box.call
            elif ending := self._close_round():
                return self._end(ending)
            else:
                self._retry()

    def _standing_refusals(self) -> Iterable[Vote]:
        for name, detail in self._refusals.items():
            yield Vote(self.vote_id, self.round, name, cause="refused", detail=detail)

    def _count_unasked(self, votes: Iterable[Vote]) -> None:
        """Count those of these VOTEs that are due, in place of asking their agents."""
        for vote in votes:
            if (counted := self._box.accept(vote)) and self._observer:
                self._observer(self._event(counted))

    def _count(self) -> Count:
        """Take no more votes in this round, and count it."""
        if len(self.counts) < self.round:
            self._box.pending.clear()
            self.counts.append(Count(self._box, self.rules))
            if self._observer:
                for seat in self._box.skipped():
                    agent_id = self.roster.ids[seat]
                    skipped = Vote(self.vote_id, self.round, agent_id, cause="skipped")
                    self._observer(self._event(skipped))
        return self.counts[-1]

    def _close_round(self) -> Ending | None:
        count = self._count()
        for vote in count.box.absent.values():
            if vote.cause == "refused":
                self._refusals[vote.agent_id] = vote.detail
        ending = self._judge(count)
        self.provisional |= count.is_provisional()
        needs_whole_rounds = self._ledger and self._ledger.needs_whole_rounds
        if not ending and self._patient and needs_whole_rounds:
            self.provisional |= bool(count.failed())
        if isinstance(ending, Result):
            self.support = self.rules.hooks.support(count.units, ending.winner)
            self.confidence = self.rules.hooks.confidence(count.votes, ending.winner)
        if self._observer:
            self._observer(
                RoundClosed(
                    vote_id=self.vote_id,
                    round=self.round,
                    tallies=FrozenDict(count.tallies()),
                    total_weight=self.roster.total_weight,
                    tied=count.tied,
                    quorum=count.quorum,
                )
            )
        if not ending and self.provisional and self._patient:
            return self._abort("cancelled")
        return ending

    def _judge(self, count: Count) -> Ending | None:
        """Apply rules 6 to 8. None sends the vote to another round."""
        rules, outcome = self.rules, self._form.outcome
        named: Sequence[Choice] = ()
        self._objection = ""
        if count.quorum:
            try:
                winner = outcome(rules.aggregate(count.votes))
                return Result(self.vote_id, winner, "decided", self.round)
            except NoConsensusError as error:
                named, self._objection = list(map(outcome, error.leaders)), str(error)
        leaders = named or self.roster.leaders(count.units)
        if len(leaders) > 1:
            count.tied = tuple(self._form.in_order(leaders))
        if self.round < rules.max_rounds and (count.quorum or self._can_have_quorum()):
            return None
        if not count.quorum:
            return self._abort("no_quorum")
        if not (rules.force and named):
            return self._abort("no_consensus")
        winner, *level = count.best_supported() if count.tied else named
        if level and not rules.ordered:
            self._objection = "the leaders are tied"
            return self._abort("no_consensus")
        return Result(self.vote_id, winner, "forced", self.round)

    def _can_have_quorum(self) -> bool:
        roster = self.roster
        refused = roster.weight_of(roster.seats[name] for name in self._refusals)
        return roster.total - refused >= roster.quorum

    def _retry(self) -> None:
        last, count = self._box.call, self.counts[-1]
        call = Retry(
            vote_id=last.vote_id,
            options=last.options,
            question=last.question,
            ballot=last.ballot,
            round=self.round + 1,
            tallies=FrozenDict(count.tallies()),
            tied=count.tied,
            arguments=count.arguments() if count.tied else (),
            previous=FrozenDict(count.previous()),
            data=last.data,
            scale=last.scale,
            may_cancel=last.may_cancel,
        )
        self._box, self.round = self._open(call), call.round
        if self._observer:
            self._observer(
                RoundOpened(self.vote_id, self.round, call.tied, call.arguments)
            )

    def _event(self, vote: Vote) -> Event:
        who = self.vote_id, self.round, vote.agent_id
        if vote.cause:
            return AgentMissing(*who, vote.cause, vote.detail, vote.tokens)
        weight = self.roster.plain_weights[self.roster.seats[vote.agent_id]]
        return VoteCast(*who, vote.vote, weight, vote.reason, vote.tokens)

    def _abort(self, reason: AbortReason) -> Abort:
        return Abort(self.vote_id, reason, self.round)

    def _stop(self, error: BaseException | None) -> Send:
        self.error, self.support = error, 0
        self._count()
        return self._end(self._abort("error" if error else "cancelled"))

    def _end(self, ending: Ending) -> Send:
        self.ending = ending
        if self._observer:
            self._observer(VoteEnded(self.vote_id, self.result()))
        return self.roster.ids, ending
