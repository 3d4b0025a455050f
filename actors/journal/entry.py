"""One vote's part of a journal: the answers that it may reuse, and those that it adds."""

import contextlib
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from actors.agents.base import Agent
from actors.agents.function import ballot_from
from actors.asking import priced
from actors.digest import digest
from actors.failures import NoVote
from actors.journal import format1
from actors.journal.items import Items
from actors.journal.schema import FORMAT, dump_ballot
from actors.journal.setup import Setup
from actors.journal.signing import Signing
from protocol.aggregators.base import is_written_for
from protocol.machine import Ledger, VoteMachine
from protocol.messages import MAY_PASS, Call, StartVote, Vote
from protocol.results import VoteResult


class Stored(NamedTuple):
    """A ballot in the journal. ``id`` gives the order of arrival."""

    id: int
    format: int
    signature: str
    shown: str
    vote: Vote


class Entry:
    """A vote's ``Ledger``. It commits each ballot before anyone else hears of it.

    An answer is reused for the same item, agent, signature, round and view of the round
    before. ``reused`` has those that were, by round and agent. ``result`` is set if the
    vote need not be held.
    """

    needs_whole_rounds = False  # a live vote has gone on, and its later answers stand

    def __init__(
        self,
        setup: Setup,
        signing: Signing,
        call: StartVote,
        items: Items,
        stored: Sequence[Stored],
        finish: Callable[[VoteResult], VoteResult],
    ) -> None:
        self._setup, self._items, self._finish = setup, items, finish
        self._signing, self._signatures = signing, signing.by_id
        self.result: VoteResult | None = None
        self.reused: dict[tuple[int, str], Stored] = {}
        self._kept: dict[tuple[int, str, str], Stored] = {}
        self._views: dict[tuple[int, bool], str] = {}
        self.failures_stand_until = 0  # the last round in which they are recalled too
        for ballot in stored:
            self._keep(ballot)
        self.has_failures = any(b.vote.cause in MAY_PASS for b in self._kept.values())
        if self.has_failures:
            let_harmless_failures_stand([self], self, setup, call)

    def recall(self, call: Call, agent_ids: Sequence[str]) -> list[Vote]:
        """Return the VOTEs that these agents have given on this call, in their order."""
        if not self._kept:
            return []
        found, old_view = [], self._view_in_format_1(call)
        for name in agent_ids:
            ballot = self._kept.get((call.round, name, self._shown(call, name)))
            if not ballot or ballot.vote.cause in MAY_PASS:
                ballot = _firmer(ballot, self._kept.get((call.round, name, old_view)))
            if not ballot:
                continue
            if ballot.vote.usage or ballot.vote.reply:
                ballot = ballot._replace(vote=self._up_to_date(ballot.vote, call))
            if ballot.vote.cause not in MAY_PASS:
                self.reused[call.round, name] = ballot
            elif call.round > self.failures_stand_until:
                continue
            found.append(ballot)
        return [ballot.vote for ballot in sorted(found)]

    def resumed(self, call: Call, agent_id: str) -> Call:
        """Return the call for one agent, with the reply that it got to before it failed."""
        failed = self._kept.get((call.round, agent_id, self._shown(call, agent_id)))
        return replace(call, unread=failed.vote.reply) if failed else call

    def finish(self, result: VoteResult) -> VoteResult:
        """Store a result, and return the one that stands."""
        return self._finish(result)

    def forget_recalls(self) -> None:
        """Start again, as if no vote had been counted from this entry."""
        self.reused.clear()
        self._views.clear()

    def record(self, call: Call, vote: Vote) -> None:
        """Commit a new VOTE, as it was counted."""
        name, items = vote.agent_id, self._items
        signature = self._signatures[name]
        is_remote = self._setup.agents[name].served_signature is not None
        if is_remote and vote.signature not in ("", signature):  # its host has changed
            signature = vote.signature
            self._signing.note_served(name, signature)
        self._signing.file.execute(
            "INSERT INTO ballots (item, cast_at, format, signature, shown, ballot) "
            "VALUES (?, ?, ?, ?, ?, ?)",
            items.row if name in self._setup.see_data else items.question,
            time.time(),
            FORMAT,
            signature,
            self._shown(call, name),
            dump_ballot(vote),
        )

    def _keep(self, ballot: Stored) -> None:
        number, name = ballot.vote.round, ballot.vote.agent_id
        if ballot.signature == self._signatures.get(name):
            is_blind = number == 1 or name not in self._setup.see_last_round
            key = number, name, "" if is_blind else ballot.shown
            self._kept[key] = _firmer(self._kept.get(key), ballot) or ballot

    def _shown(self, call: Call, agent_id: str) -> str:
        if call.round == 1 or agent_id not in self._setup.see_last_round:
            return ""
        with_names = _sees_who_voted(self._setup.agents[agent_id])
        if (key := (call.round, with_names)) not in self._views:
            self._views[key] = _view(call, with_names)
        if with_names:
            return self._views[key]
        return digest(self._views[key], call.previous.get(agent_id))

    def _view_in_format_1(self, call: Call) -> str:
        """Return this round's mark, if ballots of format 1 made all of the round before."""
        before = (self.reused.get((call.round - 1, name)) for name in call.previous)
        if call.round == 1 or not all(old and old.format == 1 for old in before):
            return ""
        return format1.mark(call.previous, self._setup.weights)

    def _up_to_date(self, vote: Vote, call: Call) -> Vote:
        """Apply today's price to a stored VOTE, and today's reader to an unread reply."""
        if vote.usage:
            agent = self._setup.agents[vote.agent_id]
            vote = replace(vote, usage=priced(vote.usage, agent))
        if vote.reply:
            with contextlib.suppress(NoVote):
                ballot = ballot_from(vote.reply, call)
                return replace(
                    vote, vote=ballot.choice, reason=ballot.reason, cause=None
                )
        return vote


def let_harmless_failures_stand(
    entries: Sequence[Entry], ledger: Ledger, setup: Setup, call: StartVote
) -> None:
    """Count what is stored, to find the rounds that no failure could have changed.

    Failures in later rounds are left to be asked again. ``ledger`` reads the ``entries``.
    """
    for entry in entries:
        entry.failures_stand_until = setup.rules.max_rounds
    trial = VoteMachine(setup.rules, setup.roster, call, ledger=ledger, patient=True)
    trial.start()
    is_firm = trial.ending and not (trial.provisional or trial.error)
    for entry in entries:
        entry.failures_stand_until = trial.round if is_firm else trial.round - 1
        entry.forget_recalls()


def _sees_who_voted(agent: Agent) -> bool:
    """Say whether the agent may tell the other voters apart, as all but a model can."""
    flag = "sees_who_voted"
    holds = all(is_written_for(agent, flag, name) for name in ("respond", "messages"))
    return not holds or bool(getattr(agent, flag))


def _view(call: Call, with_names: bool) -> str:
    """Return a hash of the round before. Neither roster order nor 3.0 for 3 changes it."""
    tallies = [(o, str(n).removesuffix(".0")) for o, n in call.tallies.items()]
    if not with_names:
        arguments = sorted(repr((each.vote, each.reason)) for each in call.arguments)
        return digest(tallies, call.tied, arguments)
    previous = sorted(call.previous.items())
    return digest(tallies, call.tied, sorted(map(tuple, call.arguments)), previous)


def _firmer(earlier: Stored | None, later: Stored | None) -> Stored | None:
    """Of two ballots for one call, return the first vote, or else the last answer."""
    if not earlier or not later:
        return earlier or later
    if earlier.vote.cause in (None, "abstained"):
        return earlier
    lost_nothing = earlier.vote.cause in MAY_PASS or later.vote.cause not in MAY_PASS
    return later if lost_nothing else earlier
