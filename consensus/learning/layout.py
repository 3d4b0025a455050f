"""Which columns of a table hold the items, the voters, the votes and the truth."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from consensus.files.tables import Table, trimmed
from consensus.files.tables.frames import is_pandas
from consensus.files.tables.grid import UNNAMED
from consensus.files.tables.table import fold

ITEM_NAMES = ("item", "id", "task", "item_id", "task_id", "question_id")
VOTER_NAMES = (
    *("voter", "worker", "annotator", "rater", "judge", "performer"),
    *("voter_id", "worker_id", "annotator_id", "rater_id"),
)
VOTE_NAMES = ("vote", "label", "answer", "rating", "score", "verdict")
TRUTH_NAMES = ("truth", "true_label", "ground_truth", "gold", "gold_label")
# What ``batch --votes`` writes after item, voter and vote.
BATCH_COLUMNS = (
    *("cost", "signature", "options", "skipped"),
    *("swapped", "template", "text_hash"),
)
SAY_WHICH = (
    "If each row is one vote, say which columns with --columns item=NAME,voter=NAME,"
    "vote=NAME. If each voter has a column, list them with --voters NAME,NAME"
)
_SAVED_INDEX = "__index_level_"  # pandas' name for it in Parquet
_NEVER_VOTERS = ("item", "id", "question", "truth")
# A column so named is more likely data about the item than a voter.
_DOUBTFUL_NAMES = {
    *VOTE_NAMES,
    *("class", "y", "solution", "result", "mean", "average", "total"),
    *("text", "prompt", "input", "output", "response", "options", "title", "url"),
    *("category", "topic", "subject", "type", "source", "split", "fold", "batch"),
    *("task", "index", "n_votes", "difficulty", "weight", "cost", "flag"),
}
_DOUBTFUL_WORDS = {
    *("truth", "true", "gold", "golden", "gt", "expected", "correct", "actual"),
    *("reference", "target", "majority", "consensus", "agreement", "confidence"),
    *("key", "final", "adjudicated", "aggregated", "resolved", "count", "num"),
    *("is", "has", "id", "status", "date", "time", "timestamp"),
    *("note", "notes", "comment", "comments", "remark", "remarks"),
}


@dataclass(frozen=True)
class Columns:
    """The user's own names for the columns. None leaves one to be found."""

    item: str | None = None
    voter: str | None = None
    vote: str | None = None
    truth: str | None = None

    def named(self) -> list[str]:
        """Return the names that were given."""
        return [name for name in vars(self).values() if name]


def parse_columns(columns: Mapping[str, Any] | str | None) -> Columns:
    """Read ``item=task,voter=worker``, or the same as a mapping."""
    if isinstance(columns, str):
        # A comma with no role after it belongs to a column's name.
        parts = (part.partition("=") for part in re.split(r",(?=\s*\w+\s*=)", columns))
        columns = {role.strip(): name for role, _, name in parts}
    roles = [role.name for role in fields(Columns)]
    for role, name in (columns or {}).items():
        if role not in roles or not trimmed(name):
            raise ValueError(
                f"--columns: cannot use {role!r}; write ROLE=NAME for any of "
                f"{', '.join(roles)}, as in item=task,voter=worker,vote=label"
            )
    return Columns(**{role: trimmed(name) for role, name in (columns or {}).items()})


@dataclass(frozen=True)
class Long:
    """A row for each vote."""

    item: str
    voter: str
    vote: str
    extras: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Wide:
    """A row for each item, and a column for each voter."""

    item: str
    voters: list[str]


def with_index(source: Any, columns: Columns) -> Any:
    """Make a pandas index into columns, and into the item if no column is that.

    An index of numbers without a name may only count the rows, so it must be asked for.
    """
    if not is_pandas(source):
        return source
    if source.index.names == [None]:
        if columns.item == "index" or source.index.dtype.kind not in "iu":
            source = source.rename_axis("index")
    names = {fold(str(name)) for name in source.columns}
    levels = [n for n in source.index.names if n and fold(str(n)) not in names]
    if not levels:
        return source
    source = source.reset_index(levels)
    if columns.item or names.intersection(ITEM_NAMES):
        return source.drop(columns=[n for n in levels if n == "index" != columns.item])
    has_a_role = fold(str(levels[0])) in (*ITEM_NAMES, *VOTER_NAMES)
    is_item = len(levels) == 1 and not has_a_role
    return source.rename(columns={levels[0]: "item"}) if is_item else source


def find_layout(table: Table, columns: Columns, voters: Sequence[str]) -> Long | Wide:
    """Return how a table of votes is laid out, or raise if that is unclear."""
    if all(map(table.find, ("status", "winner", "support"))):
        if not (voters or columns.vote):
            raise ValueError(
                f"{table.name}: these are results; use the file from batch --votes"
            )
    if voters and all(map(table.find, voters)):
        item = _item_column(table, columns, is_long=False)
        return Wide(item, list(map(table.require, voters)))
    voter = find_role(table, "voter", columns.voter, VOTER_NAMES)
    vote = find_role(table, "vote", columns.vote, VOTE_NAMES)
    if voter and vote:
        found = {extra: name for extra in BATCH_COLUMNS if (name := table.find(extra))}
        return Long(_item_column(table, columns, is_long=True), voter, vote, found)
    if columns.voter or columns.vote or table.find("voter", "vote"):
        raise _lacks(table, "vote" if voter else "voter")
    for name in voters:
        table.require(name)
    return _wide(table, columns)


def find_role(
    table: Table, role: str, given: str | None, usual: Sequence[str]
) -> str | None:
    """Return the column that was given, or named ``role``, or that alone has a usual name."""
    if given:
        return table.require(given)
    if own := table.find(role):
        return own
    found = list(filter(None, map(table.find, usual)))
    if len(found) > 1:
        raise ValueError(
            f"{table.name}: {found[0]!r} or {found[1]!r} could be the {role}. {SAY_WHICH}"
        )
    return found[0] if found else None


def _item_column(table: Table, columns: Columns, is_long: bool) -> str:
    if columns.item or not (row_id := table.find("id")) or table.find("item"):
        item = find_role(table, "item", columns.item, ITEM_NAMES)
    elif is_long and table.find(*ITEM_NAMES[2:]) and _is_unique(table, row_id):
        item = find_role(table, "item", None, ITEM_NAMES[2:])  # the id is the vote's
    else:
        item = row_id
    if item is None:
        raise _lacks(table, "item")
    return item


def _is_unique(table: Table, name: str) -> bool:
    cells = [trimmed(cell) for (block,) in table.blocks([name]) for cell in block]
    return len(set(cells)) == len(cells)


def _wide(table: Table, columns: Columns) -> Wide:
    item = _item_column(table, columns, is_long=False)
    others = {*_NEVER_VOTERS, fold(item), fold(columns.truth or "")}
    voters = [
        name
        for name in table.header
        if fold(name) not in others and not name.startswith((UNNAMED, _SAVED_INDEX))
    ]
    for name in voters:
        words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
        if fold(name) in _DOUBTFUL_NAMES or _DOUBTFUL_WORDS.intersection(words):
            raise ValueError(
                f"{table.name}: the column {name!r} may not be a voter. {SAY_WHICH}"
            )
    return Wide(item, voters)


def _lacks(table: Table, role: str) -> ValueError:
    return ValueError(
        f"{table.name}: no column named {role!r}; its header has {table.listing()}. "
        + SAY_WHICH
    )
