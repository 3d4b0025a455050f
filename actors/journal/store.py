"""The journal: it keeps answers, from which any decision can be counted again."""

import json
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from actors.journal import format1
from actors.journal.claims import Claims
from actors.journal.entry import Entry, Stored
from actors.journal.file import JournalFile
from actors.journal.items import Items
from actors.journal.schema import dump_result, load_ballot, load_result
from actors.journal.setup import Setup, differences
from actors.journal.signing import Signing
from protocol.messages import StartVote
from protocol.results import VoteResult

_ADD_VOTE = """INSERT OR IGNORE INTO votes (vote_id, item, row_item, started_at, request, panel)
    VALUES (?, ?, ?, ?, ?, ?)"""
_FIND_VOTE = """SELECT id, item, row_item, request, panel, final, result FROM votes
    WHERE vote_id = ? ORDER BY id DESC LIMIT 1"""
_FINISH_ROW = """INSERT INTO votes
    (vote_id, item, row_item, started_at, request, panel, final, result)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT DO UPDATE
    SET panel = excluded.panel, final = excluded.final, result = excluded.result
    WHERE (panel, result) IS NOT (excluded.panel, excluded.result)"""


class Journal:
    """A journal file, which is created or migrated at once."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        if not isinstance(path, (str, os.PathLike)):
            raise TypeError(f"journal must be a file's path, not {path!r}")
        self.path = Path(path).absolute()
        self._file = JournalFile(self.path)
        self.claims = Claims(self._file)
        heirs = self._file.execute(
            "SELECT agent_id, old_signature, signature FROM heirs"
        )
        self._heirs = {(name, old): new for name, old, new in heirs}
        self._signing: Signing | None = None

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        return Journal, (self.path,)

    def close(self) -> None:
        """Let go of the file. It is opened again if it is needed."""
        self.claims.close()
        self._file.close()

    @contextmanager
    def in_one_commit(self) -> Iterator[None]:
        """Commit a block's results together, which is quicker. No call may be made in it."""
        with self._file.lock:
            self._file.execute("BEGIN IMMEDIATE")
            try:
                yield
            except BaseException:
                self._file.close()  # which rolls back, if SQLite has not already
                raise
            self._file.execute("COMMIT")

    def signing(self, setup: Setup) -> Signing:
        """Return the signatures of a setup's agents, which are derived on first use."""
        if not self._signing or self._signing.agents is not setup.agents:
            self._signing = Signing(self._file, setup.agents)
        return self._signing

    def open_vote(self, call: StartVote, setup: Setup) -> Entry | None:
        """Find or start the one vote that an id names. Refuse another setup under it.

        Return None while another coordinator is holding it. Otherwise it is the caller's
        until ``release_vote``, even if this raises.
        """
        signing = self.signing(setup)
        signing.refresh()
        request = _request(call, **({"data": call.data} if call.data else {}))
        if not (found := self._file.execute(_FIND_VOTE, call.vote_id)):
            # Another process may get there first; then its row is the one to compare with.
            item = _item(call.vote_id)
            self._add_vote(call, Items(item, item), request, setup)
            found = self._file.execute(_FIND_VOTE, call.vote_id)
        key, item, row_item, old_request, old_panel, final, text = found[0]
        if (old_request, old_panel) != (request, setup.described):
            old = json.loads(old_request) | json.loads(old_panel)
            new = json.loads(request) | json.loads(setup.described)
            self._refuse(call, differences(old, new))
        if not (final or self.claims.take(_item(call.vote_id))):
            return None
        items, result = Items(item, row_item), text and load_result(text)
        stored = self._ballots(call, items, signing)
        self._refuse(call, _changed_agents(stored, signing.by_id))
        if result and result["reason"] == "no_quorum":
            # Or the id would be dead for good. In a batch, the user can edit the row.
            stored = [ballot for ballot in stored if ballot.vote.cause != "invalid"]
        finish = partial(self._finish_vote, key)
        entry = Entry(setup, signing, call, items, stored, finish)
        entry.result = result if final else None
        return entry

    def release_vote(self, vote_id: str) -> None:
        """Let other coordinators hold a vote that ``open_vote`` opened."""
        self.claims.release(_item(vote_id))

    def open_row(
        self, call: StartVote, setup: Setup, items: Items, preview: bool = False
    ) -> Entry:
        """Return the entry for a row of a dataset, with every answer that fits it.

        A ``preview`` is for counting what is stored. It is in the audit trail only if it
        is finished.
        """
        signing = self.signing(setup)
        stored = self._ballots(call, items, signing)
        if not preview:
            self._add_vote(call, items, _request(call), setup)
        finish = partial(self._finish_row, call, items, setup)
        return Entry(setup, signing, call, items, stored, finish)

    def _add_vote(
        self, call: StartVote, items: Items, request: str, setup: Setup
    ) -> None:
        now = time.time()
        self._file.execute(
            _ADD_VOTE, call.vote_id, *items, now, request, setup.described
        )

    def _ballots(self, call: StartVote, items: Items, signing: Signing) -> list[Stored]:
        rows = self._file.execute(
            "SELECT id, format, signature, shown, ballot FROM ballots "
            "WHERE item IN (?, ?) ORDER BY id",
            *items,
        )
        stored = []
        for number, version, signature, shown, ballot in rows:
            vote = load_ballot(ballot, call.vote_id)
            if version == 1:
                signature = self._heir(vote.agent_id, signature, signing)
            stored.append(Stored(number, version, signature, shown, vote))
        return stored

    def _heir(self, agent_id: str, old_signature: str, signing: Signing) -> str:
        """Return today's signature for one of format 1: that of the first agent to fit it."""
        key, agent = (agent_id, old_signature), signing.agents.get(agent_id)
        if key not in self._heirs:
            if not (agent and format1.could_have_signed(agent, old_signature)):
                return ""
            self._heirs[key] = signature = signing.by_id[agent_id]
            self._file.execute(
                "INSERT OR IGNORE INTO heirs VALUES (?, ?, ?)", *key, signature
            )
        return str(self._heirs[key])

    def _finish_vote(self, key: int, result: VoteResult) -> VoteResult:
        """Store a result and return it, or the one that another process stored first."""
        final = _is_final(result)
        store = "UPDATE votes SET final = ?, result = ? WHERE id = ? AND NOT final RETURNING id"
        if self._file.execute(store, final, dump_result(result), key) or not final:
            return result
        ((first,),) = self._file.execute("SELECT result FROM votes WHERE id = ?", key)
        return load_result(first)

    def _finish_row(
        self, call: StartVote, items: Items, setup: Setup, result: VoteResult
    ) -> VoteResult:
        """Store a row's latest result. One that has not changed costs no write."""
        self._file.execute(
            _FINISH_ROW,
            *(call.vote_id, *items, time.time(), _request(call)),
            *(setup.described, _is_final(result), dump_result(result)),
        )
        return result

    def _refuse(self, call: StartVote, changes: Sequence[str]) -> None:
        if changes:
            raise ValueError(
                f"vote {call.vote_id!r} is in the journal {self.path} with different "
                f"{', '.join(changes)}; put that back, or start afresh with "
                "another id or journal, which repeats its calls"
            )


def _item(vote_id: str) -> str:
    return f"vote {vote_id}"


def _request(call: StartVote, **more: Any) -> str:
    request = {"question": call.question, "options": call.options or None, **more}
    return json.dumps(request, sort_keys=bool(more))


def _changed_agents(
    stored: Sequence[Stored], signatures: Mapping[str, str]
) -> list[str]:
    changed = {
        ballot.vote.agent_id
        for ballot in stored
        if ballot.vote.cause in (None, "abstained")
        and ballot.signature != signatures.get(ballot.vote.agent_id)
    }
    return [f"setup of agent {name!r}" for name in sorted(changed)[:5]]


def _is_final(result: VoteResult) -> bool:
    return result["reason"] in (None, "no_consensus") and not result["provisional"]
