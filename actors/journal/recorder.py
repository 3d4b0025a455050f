"""The subscriber that records votes as they arrive, so that none is asked for twice."""

import json
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from actors.journal.file import connect, dump_result, load_result, unusable
from actors.panel import Member
from actors.signatures import describe_rules
from protocol.arithmetic import exact
from protocol.events import AgentMissing, Event, RoundClosed, VoteCast
from protocol.messages import Call, StartVote, Vote
from protocol.results import VoteResult, had_outage
from protocol.roster import Roster
from protocol.rules import Rules

_Taken = TypeVar("_Taken")


class Entry:
    """One vote in the journal: its stored ``result``, or the votes ``recorded`` so far.

    If a write fails, ``on_failure`` is called, so that no more calls are paid for.
    """

    def __init__(self, key: int, signatures: Mapping[str, str]) -> None:
        self.key, self.signatures = key, signatures
        self.result: VoteResult | None = None
        self.recorded: list[Vote] = []
        self.replayed: set[tuple[int, str]] = set()
        self.error: Exception | None = None
        self.on_failure: Callable[[], None] | None = None

    def recall(self, call: Call, agent_ids: Sequence[str]) -> list[Vote]:
        """Return the recorded votes of this round."""
        return [
            v
            for v in self.recorded
            if v.round == call.round and v.agent_id in agent_ids
        ]

    def record(self, call: Call, vote: Vote) -> None:
        """Do nothing, for the journal hears of each vote as an event."""


class Journal:
    """Commits each ballot before the vote's caller can hear of it."""

    def __init__(self, path: str | os.PathLike[str], rules: Rules) -> None:
        if not isinstance(path, (str, os.PathLike)):
            raise TypeError(f"journal must be a file's path, not {path!r}")
        self._path = Path(path).absolute()
        self._rules, self._max_rounds = describe_rules(rules), rules.max_rounds
        self._panel: tuple[Roster | None, str, dict[str, str]] = None, "", {}
        self._open: dict[str, Entry] = {}
        self._lock = threading.RLock()
        self._closed = False
        self._db = connect(self._path)

    def begin(
        self, call: StartVote, roster: Roster, members: Mapping[str, Member]
    ) -> Entry:
        """Find or start this vote's entry. Refuse one that differs from what is stored."""
        if self._panel[0] is not roster:
            weights = dict(zip(roster.ids, map(str, map(exact, roster.weights))))
            self._panel = (
                roster,
                json.dumps({"roster": weights, "rules": self._rules}),
                {name: member.agent.signature for name, member in members.items()},
            )
        _, panel, signatures = self._panel
        request = json.dumps(
            {"question": call.question, "options": call.options or None}
        )
        find = "SELECT id, request, panel, settled, final, result FROM votes WHERE vote_id = ?"
        if not (stored := self._read(find, call.vote_id)):
            # Another process may get there first; then its row is the one to compare with.
            self._write(
                "INSERT OR IGNORE INTO votes (vote_id, started_at, request, panel) "
                "VALUES (?, ?, ?, ?)",
                *(call.vote_id, time.time(), request, panel),
            )
            stored = self._read(find, call.vote_id)
        key, old_request, old_panel, settled, final, result = stored[0]
        if (old_request, old_panel) != (request, panel):
            old = {**json.loads(old_request), **json.loads(old_panel)}
            self._refuse(
                call, _differences(old, json.loads(request) | json.loads(panel))
            )
        entry, result = Entry(key, signatures), result and load_result(result)
        outage = bool(result) and result["reason"] == "no_quorum"
        entry.recorded = self._standing(call, entry, settled, outage)
        entry.replayed = {(vote.round, vote.agent_id) for vote in entry.recorded}
        if final:
            entry.result = result
        else:
            self._open[call.vote_id] = entry
        return entry

    def record(self, event: Event) -> None:
        """Store an event of an open vote."""
        entry = self._open.get(event.vote_id)
        if entry is None:
            return
        try:
            if isinstance(event, VoteCast):
                self._add(entry, event, event.vote, event.reason, None, "")
            elif isinstance(event, AgentMissing) and event.cause != "skipped":
                self._add(entry, event, None, "", event.cause, event.detail)
            elif isinstance(event, RoundClosed) and event.quorum:
                if event.round < self._max_rounds:
                    settle = "UPDATE votes SET settled = max(settled, ?) WHERE id = ?"
                    self._write(settle, event.round, entry.key)
        except (OSError, ValueError) as error:
            entry.error = entry.error or error
            if entry.on_failure:
                entry.on_failure()

    def finish(self, result: VoteResult) -> VoteResult:
        """Store a result and return it, or the one that another process stored first."""
        entry = self._open.pop(result["vote_id"])
        entry.on_failure = None
        if entry.error:
            raise entry.error
        deadlock = result["reason"] == "no_consensus" and not had_outage(result)
        final = deadlock or not result["reason"]
        store = "UPDATE votes SET final = ?, result = ? WHERE id = ? AND NOT final"
        if self._write(store, final, dump_result(result), entry.key) or not final:
            return result
        stored = self._read("SELECT result FROM votes WHERE id = ?", entry.key)
        return load_result(stored[0][0])

    def close(self) -> None:
        """Let go of the file. Votes that are still ending can write all the same."""
        with self._lock:
            self._closed = True
            self._db.close()

    def _read(self, query: str, *values: Any) -> list[Any]:
        return self._execute(query, values, sqlite3.Cursor.fetchall)

    def _write(self, statement: str, *values: Any) -> bool:
        """Return whether a row changed."""
        return self._execute(statement, values, lambda cursor: cursor.rowcount > 0)

    def _execute(
        self,
        statement: str,
        values: Sequence[Any],
        take: Callable[[sqlite3.Cursor], _Taken],
    ) -> _Taken:
        with self._lock:
            db = connect(self._path) if self._closed else self._db
            try:
                return take(db.execute(statement, values))
            except sqlite3.Error as error:
                raise unusable(self._path, error) from error
            finally:
                if self._closed:
                    db.close()

    def _add(self, entry: Entry, event: VoteCast | AgentMissing, *answer: Any) -> None:
        if (event.round, event.agent_id) not in entry.replayed:
            self._write(
                "INSERT INTO ballots (vote, cast_at, signature, ballot) VALUES (?, ?, ?, ?)",
                *(entry.key, time.time(), entry.signatures[event.agent_id]),
                json.dumps([event.round, event.agent_id, *answer, event.tokens]),
            )

    def _standing(
        self, call: StartVote, entry: Entry, settled: int, outage: bool
    ) -> list[Vote]:
        """Return the ballots that a new run takes over, in their order of arrival.

        Answers always stand. A failure stands only where the vote went on without it,
        that is, up to the last round that closed with a quorum. An unreadable answer
        was paid for, so it is asked for again only if the vote died of an outage.
        """
        answers: dict[tuple[int, str], Vote] = {}
        failures: dict[tuple[int, str], Vote] = {}
        find = "SELECT signature, ballot FROM ballots WHERE vote = ? ORDER BY id"
        for signature, ballot in self._read(find, entry.key):
            vote = Vote(call.vote_id, *json.loads(ballot))
            seat = vote.round, vote.agent_id
            if vote.cause in (None, "abstained"):
                if signature != entry.signatures[vote.agent_id]:
                    self._refuse(call, [f"setup of agent {vote.agent_id!r}"])
                answers.setdefault(seat, vote)
            elif vote.round <= settled or vote.cause == "invalid" and not outage:
                failures[seat] = vote
        return list((failures | answers).values())

    def _refuse(self, call: StartVote, differences: Sequence[str]) -> None:
        if differences:
            raise ValueError(
                f"vote {call.vote_id!r} is in the journal {self._path} with different "
                f"{', '.join(differences)}; put that back, or start afresh with "
                "another id or journal, which repeats its calls"
            )


def _differences(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    found = [
        name for name in ("question", "options") if repr(old[name]) != repr(new[name])
    ]
    for part in ("roster", "rules"):
        names = old[part] | new[part]
        if changed := [n for n in names if old[part].get(n) != new[part].get(n)]:
            reweighed = part == "roster" and old[part].keys() == new[part].keys()
            found.append(
                f"{'roster weights' if reweighed else part} ({', '.join(changed[:5])})"
            )
    return found
