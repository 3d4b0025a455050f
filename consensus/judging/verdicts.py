"""A row's verdict, and the cells that it fills in each table."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from consensus.files.tables import Row
from consensus.files.tables.table import fold
from consensus.judging.questions import Questions
from consensus.learning.layout import BATCH_COLUMNS
from protocol.messages import StartVote
from protocol.results import MissingRecord, RoundRecord, VoteResult

RESULT_COLUMNS = (
    *("id", "question", "status", "winner", "consensus", "support", "rounds"),
    *("tie_broken", "reason", "tokens", "confidence", "review", "cost", "missing"),
)
VOTE_COLUMNS = ("item", "voter", "vote", *BATCH_COLUMNS)
# What an open row says in place of a result that a failure may have decided.
_UNDECIDED = {
    **dict.fromkeys(["winner", "support", "reason", "confidence"]),
    **dict.fromkeys(["consensus", "tie_broken"], False),
    "status": "open",
}


class Verdict(NamedTuple):
    """What came of the row at ``position``.

    ``result`` is the panel's, and stands only if it is ``final``. ``label`` is a person's.
    """

    position: int
    row: Row
    call: StartVote
    result: VoteResult
    final: bool
    label: Any = None

    @property
    def status(self) -> str:
        """The result's status, or "open" or "reviewed"."""
        if self.label is not None:
            return "reviewed"
        return self.result["status"] if self.final else "open"

    @property
    def winner(self) -> Any:
        """The person's label, or else the panel's winner if it stands."""
        if self.label is not None:
            return self.label
        return self.result["winner"] if self.final else None

    @property
    def needs_review(self) -> bool:
        """Whether a person should look at the row."""
        if (status := self.status) == "decided":
            return self.result["review"]
        return status in ("forced", "aborted")


class Layout:
    """The columns of a table of verdicts: its ``own``, each judge's, and the input's.

    ``copied`` maps each that comes from the input to its name there. ``reserved`` are more
    names that the input's columns may not keep.
    """

    def __init__(
        self,
        questions: Questions,
        judges: Sequence[str],
        own: Sequence[str] = RESULT_COLUMNS,
        reserved: Iterable[str] = (),
    ) -> None:
        self._judges = {name: (f"{name}.vote", f"{name}.reason") for name in judges}
        self.columns = [*own, *(c for pair in self._judges.values() for c in pair)]
        self.copied: dict[str, str] = {}
        header, id_column = questions.table.header, questions.id_column
        is_id = id_column and fold(id_column) == "id"
        self._id_column = id_column if is_id else None
        ours = set(map(fold, [*self.columns, *reserved]))
        taken = ours.union(map(fold, header))
        for column in header:
            if column in (self._id_column, questions.text_column):
                continue
            name = column
            if fold(name) in ours:
                while fold(name) in taken:
                    name = f"input.{name}"
                taken.add(fold(name))
            self.copied[name] = column
        self.columns += self.copied

    @property
    def typed_as_input(self) -> dict[str, str]:
        """``copied``, and the id, which is of use for a join only if it keeps its type."""
        return self.copied | ({"id": self._id_column} if self._id_column else {})

    def cells(self, verdict: Verdict) -> dict[str, Any]:
        """Return a verdict's row."""
        call, result, row = verdict.call, verdict.result, verdict.row
        name = row.get(self._id_column) if self._id_column else call.vote_id
        if isinstance(name, float) and call.vote_id.isdecimal():
            name = int(name)  # or a text file would have 7.0 where the votes have 7
        cells = {
            "id": call.vote_id if isinstance(name, str) else name,
            "question": call.question,
            "status": result["status"],
            "winner": result["winner"],
            "consensus": result["consensus"],
            "support": result["support"],
            "rounds": result["rounds"],
            "tie_broken": result["tie_broken"],
            "reason": result["reason"],
            "tokens": result["tokens"],
            "confidence": result["confidence"],
            "review": verdict.needs_review,
            "cost": result["cost"],
            "missing": _missing(result),
        }
        if not verdict.final or verdict.label is not None:
            # The panel's figures are about its own winner.
            cells |= _UNDECIDED | {"status": verdict.status, "winner": verdict.winner}
        said = words_in(result["history"][-1])
        for judge, (vote, reason) in self._judges.items():
            cells[vote], cells[reason] = said[judge]
        for name, column in self.copied.items():
            cells[name] = row.get(column)
        return cells


def words_in(record: RoundRecord) -> dict[str, tuple[Any, str | None]]:
    """Return each judge's vote and reason in a round."""
    said = {v["agent_id"]: (v["vote"], v.get("reason")) for v in record["votes"]}
    for missing in record["missing"]:
        said[missing["agent_id"]] = None, _reason_for_none(missing)
    return said


def _reason_for_none(missing: MissingRecord) -> str | None:
    if missing["cause"] not in ("abstained", "invalid"):
        return None
    return missing.get("reply") or missing["detail"] or None


def _missing(result: VoteResult) -> str:
    """Name each judge that was asked in some round and cast no vote, with the cause."""
    causes: dict[str, str] = {}
    for record in result["history"]:
        for missing in record["missing"]:
            name, cause = missing["agent_id"], missing["cause"]
            if cause in ("abstained", "invalid"):  # its reason column says more
                causes.setdefault(name, f"{name}: {cause}")
            elif cause != "skipped":
                causes[name] = f"{name}: {cause} ({missing['detail']})"
    return "; ".join(causes.values())


def vote_rows(
    verdict: Verdict, signatures: Mapping[str, str], questions: Questions
) -> Iterator[dict[str, Any]]:
    """Yield the blind first round under ``VOTE_COLUMNS``.

    A reply with no answer in it is a blank. A judge that was not heard has no row, since
    an outage says nothing about its judgement.
    """
    first = verdict.result["history"][0]
    blanks = [m for m in first["missing"] if m["cause"] in ("abstained", "invalid")]
    skipped = sum(missing["cause"] == "skipped" for missing in first["missing"])
    template_hash = questions.panel.template_hash
    text_hash = str(questions.text_hash(verdict.row, verdict.call.question))
    for ballot in (*first["votes"], *blanks):
        yield {
            "item": verdict.call.vote_id,
            "voter": ballot["agent_id"],
            "vote": ballot.get("vote"),
            "cost": ballot.get("cost"),
            "signature": signatures[ballot["agent_id"]],
            "options": list(verdict.call.options) or None,
            "skipped": skipped,
            "swapped": bool(questions.swap),
            "template": template_hash,
            "text_hash": text_hash,
        }
