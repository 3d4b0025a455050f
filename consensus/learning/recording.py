"""Recorded votes and their truth, as arrays."""

import math
import os
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from itertools import count, islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from consensus.files.disk import AnyPath
from consensus.files.tables.released import Table, clean, read_table
from protocol.equality import same_answer
from simulation.schema import within

Ints = NDArray[np.intp]
Floats = NDArray[np.floating[Any]]
VotesSource = AnyPath | Iterable[Sequence[Any]]
TruthSource = AnyPath | Mapping[Any, Any]

BLANK = -1
MAX_VOTERS, MAX_VOTES = 100_000, 20_000_000
NEVER_RIGHT = "No vote is ever right. Do the votes and the truth use the same labels?"
_NOT_VOTERS = ("item", "id", "question", "truth")


@dataclass(frozen=True)
class Recording:
    """One entry for each vote in ``item``, ``voter`` and ``label``, sorted by the first two.

    They index ``items``, ``voters`` and ``labels``, which are sorted, so the order of a
    file's rows changes nothing. ``truth`` has each item's label. BLANK stands for none.
    Labels are compared, and sorted, as the answers of an open vote are.
    """

    items: list[str]
    voters: list[str]
    labels: list[Any]
    item: Ints
    voter: Ints
    label: Ints
    truth: Ints
    notes: list[str]

    def per_voter(self, values: NDArray[Any]) -> Floats:
        """Sum a figure that each vote has, by voter."""
        return np.asarray(np.bincount(self.voter, values, len(self.voters)), float)

    def fingerprints(self) -> list[str]:
        """Return ``id:truth``, hashed, for each item that has a truth."""
        marks = [_hash(_canonical(label), 2) for label in self.labels]
        pairs = zip(self.items, self.truth.tolist())
        return [f"{_hash(item, 6)}:{marks[at]}" for item, at in pairs if at != BLANK]

    def scored(self) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Return which votes answer an item that has a truth, and which of them are right."""
        truth = self.truth[self.item]
        answered = (truth != BLANK) & (self.label != BLANK)
        return answered, answered & (self.label == truth)


def _hash(text: str, size: int) -> str:
    return blake2b(ascii(text).encode(), digest_size=size).hexdigest()


def _canonical(label: Any) -> str:
    return label if isinstance(label, str) else repr(float(label))


def _text(value: Any) -> str:
    is_nan = isinstance(value, float) and math.isnan(value)  # a blank, in pandas
    return "" if value is None or is_nan else str(value)


def _label_key(text: str) -> tuple[bool, Any] | None:
    key = same_answer(clean(text))
    return None if key == "" else (isinstance(key, str), key)


class _Column:
    """Numbers each distinct cell as it goes by, so that each is cleaned only once."""

    def __init__(self) -> None:
        self.codes: dict[str, int] = defaultdict(count().__next__)
        self._parts = [np.empty(0, np.intp)]

    def extend(self, cells: Sequence[str]) -> None:
        """Append cells."""
        codes = map(self.codes.__getitem__, cells)
        self._parts.append(np.fromiter(codes, np.intp, len(cells)))

    def index(self, key: Callable[[str], Hashable]) -> tuple[list[Any], Ints]:
        """Return the sorted keys of the cells, and each cell's place among them."""
        keys: list[Any] = list(map(key, self.codes))
        ordered = sorted(set(keys) - {None})
        places = dict(zip(ordered, count()))
        place = np.array([places.get(each, BLANK) for each in keys], np.intp)
        return ordered, place[np.concatenate(self._parts)]


def read_recording(votes: VotesSource, truth: TruthSource | None) -> Recording:
    """Read votes from a table or ``(item, voter, vote)`` rows, and their truth."""
    source = str(votes) if isinstance(votes, (str, os.PathLike)) else "votes"
    columns, size = (_Column(), _Column(), _Column()), 0
    for block in _blocks(votes):
        if (size := size + len(block[0])) > MAX_VOTES:
            raise ValueError(f"{source}: more than the limit of {MAX_VOTES:,} votes")
        for column, cells in zip(columns, block):
            column.extend(cells)
    known = None if truth is None else _read_truth(truth)
    with within(source):
        return _assemble(*columns, known)


def _assemble(
    item_cells: _Column,
    voter_cells: _Column,
    label_cells: _Column,
    known: dict[str, str] | None,
) -> Recording:
    (items, item), (voters, voter) = item_cells.index(clean), voter_cells.index(clean)
    if not items:
        raise ValueError("there are no votes")
    if not items[0]:
        raise ValueError(f"a row of {voters[voter[item.argmin()]]!r} has no item")
    if not voters[0]:
        raise ValueError(f"a row of item {items[item[voter.argmin()]]!r} has no voter")
    if len(voters) > MAX_VOTERS:
        raise ValueError(f"more than the limit of {MAX_VOTERS:,} voters")
    notes = _lookalikes(voters) + ([] if known is None else _match_truth(known, items))
    label_cells.extend([(known or {}).get(name, "") for name in items])
    keys, both = label_cells.index(_label_key)
    order = np.argsort(item * len(voters) + voter, kind="stable")
    item, voter, label = item[order], voter[order], both[order]
    again = np.append(False, (np.diff(item) == 0) & (np.diff(voter) == 0))
    for at in np.flatnonzero(again & (label != np.roll(label, 1)))[:1]:
        raise ValueError(
            f"{voters[voter[at]]!r} has two different votes on item "
            f"{items[item[at]]!r}; keep one, and check that the header is "
            "item,voter,vote or has a column for each voter"
        )
    item, voter, label = item[~again], voter[~again], label[~again]
    labels, truth = [key for _, key in keys], both[len(order) :]
    return Recording(items, voters, labels, item, voter, label, truth, notes)


def _match_truth(known: dict[str, str], items: list[str]) -> list[str]:
    unvoted = len(known.keys() - items)
    if unvoted == len(known):
        other = f"items such as {next(iter(known))!r}" if known else "no item"
        raise ValueError(
            f"none of its items, such as {items[0]!r}, has a truth; "
            f"there is a truth for {other}"
        )
    return [f"Items with a truth but no votes are left out: {unvoted:,}."] * bool(
        unvoted
    )


def _lookalikes(voters: list[str]) -> list[str]:
    spellings = defaultdict(list)
    for name in voters:
        spellings[unicodedata.normalize("NFKC", name).casefold().strip(".")].append(
            name
        )
    return [
        f"{' and '.join(map(ascii, names))} count as different voters; is one a misspelling?"
        for names in spellings.values()
        if len(names) > 1
    ][:5]


def _item_column(table: Table) -> int:
    if not {"item", "id"} & table.columns.keys():
        table.require(["item"])
    return table.columns.get("item", table.columns.get("id", 0))


def _blocks(votes: VotesSource) -> Iterator[Sequence[Sequence[str]]]:
    """Yield the item, voter and vote columns, some rows at a time."""
    if not isinstance(votes, (str, os.PathLike)):
        rows = iter(votes)
        while block := list(islice(rows, 512)):
            if any(isinstance(row, (str, Mapping)) or len(row) != 3 for row in block):
                raise TypeError(
                    "votes must be a file's path, or (item, voter, vote) rows"
                )
            yield [list(map(_text, cells)) for cells in zip(*block)]
        return
    with read_table(Path(votes), [], ["item", "id", "voter", "vote"]) as table:
        at, columns = _item_column(table), table.columns
        if {"status", "winner", "support"} <= columns.keys():
            raise ValueError(
                f"{votes}: these are results; use the file from batch --votes"
            )
        if is_long := bool({"voter", "vote"} & columns.keys()):
            table.require(["voter", "vote"])
        while block := list(islice(table.rows, 512)):
            cells = list(zip(*block))
            if is_long:
                yield cells[at], cells[columns["voter"]], cells[columns["vote"]]
                continue
            for name, place in columns.items():
                if name not in _NOT_VOTERS:
                    yield cells[at], [table.header[place]] * len(block), cells[place]


def _read_truth(truth: TruthSource) -> dict[str, str]:
    if not isinstance(truth, (str, os.PathLike)):
        pairs = ((_text(item).strip(), _text(label)) for item, label in truth.items())
        return {item: label for item, label in pairs if label.strip()}
    known: dict[str, str] = {}
    with read_table(Path(truth), ["truth"], ["item", "id"]) as table:
        at, truth_at = _item_column(table), table.columns["truth"]
        for row in table.rows:
            item, label = clean(row[at]), row[truth_at]
            if not item:
                raise table.error("the item is empty")
            if label.strip():
                first = known.setdefault(item, label)
                if first != label and _label_key(first) != _label_key(label):
                    raise table.error(f"item {item!r} has two different truths")
    return known
