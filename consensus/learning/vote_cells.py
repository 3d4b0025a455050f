"""The cells of a table of votes, a column at a time, before any is interpreted."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, count, islice
from typing import Any

import numpy as np

from consensus.files.tables import Table, TableSource, open_table, trimmed
from consensus.files.tables.cells import is_nan
from consensus.files.tables.frames import is_frame
from consensus.files.tables.table import BLOCK_ROWS
from consensus.learning import layout
from consensus.learning.arrays import Ints, Mask
from consensus.learning.layout import Columns, Long, Wide, find_layout, with_index
from protocol.mistakes import suggest

VotesSource = TableSource | Iterable[Sequence[Any]]
Block = Sequence[Sequence[Any]]

MAX_VOTES = 20_000_000


@dataclass(frozen=True)
class Coded:
    """A column as its distinct ``texts``, sorted, and each cell's place among them."""

    texts: list[str]
    codes: Ints
    nans: int = 0  # how many of the empty texts were NaN

    def text(self, row: int | np.integer[Any]) -> str:
        """Return one cell."""
        return self.texts[int(self.codes[row])]

    def where(self, keep: Mask) -> "Coded":
        """Return the column of just these cells."""
        used, codes = np.unique(self.codes[keep], return_inverse=True)
        return Coded([self.texts[at] for at in used.tolist()], codes, self.nans)


@dataclass(frozen=True)
class VoteCells:
    """One cell for each vote in every column. ``extras`` are those that a batch adds."""

    source: str
    item: Coded
    voter: Coded
    vote: Coded
    extras: dict[str, Coded] = field(default_factory=dict)
    layout: Long | Wide | None = None
    delimiter: str | None = None

    @property
    def is_from_batch(self) -> bool:
        """Whether ``batch --votes`` wrote the table."""
        return "signature" in self.extras

    def of_voters(self, names: Sequence[str]) -> "VoteCells":
        """Return the cells of these voters' votes."""
        places = dict(zip(self.voter.texts, count()))
        for name in names:
            if name not in places:
                fix = suggest(name, self.voter.texts[:100])
                raise ValueError(f"--voters: there is no voter {name!r}; {fix}")
        keep = np.isin(self.voter.codes, [places[name] for name in names])
        return replace(
            self,
            item=self.item.where(keep),
            voter=self.voter.where(keep),
            vote=self.vote.where(keep),
            extras={name: column.where(keep) for name, column in self.extras.items()},
        )


class _Coder:
    """Numbers each distinct cell as it goes by, so that each is trimmed only once."""

    def __init__(self) -> None:
        self._codes: dict[str, int] = defaultdict(count().__next__)
        self._parts = [np.empty(0, np.intp)]
        self._nans = 0

    def extend(self, cells: Sequence[Any]) -> None:
        """Append cells."""
        texts = cells
        if set(map(type, cells)) != {str}:
            texts = list(map(trimmed, cells))
            if "" in texts:
                self._nans += sum(map(is_nan, cells))
        codes = map(self._codes.__getitem__, texts)
        self._parts.append(np.fromiter(codes, np.intp, len(cells)))

    def finish(self) -> Coded:
        """Return the column."""
        texts = list(map(trimmed, self._codes))
        places = dict(zip(sorted(set(texts)), count()))
        place = np.array([places[text] for text in texts], np.intp)
        return Coded(list(places), place[np.concatenate(self._parts)], self._nans)


def read_cells(votes: Any, columns: Columns, voters: Sequence[str]) -> VoteCells:
    """Read a table in either layout, or ``(item, voter, vote)`` rows."""
    if not (isinstance(votes, (str, os.PathLike)) or is_frame(votes)):
        rows = iter(votes)
        first = list(islice(rows, 1))
        votes = chain(first, rows)
        if not first or not isinstance(first[0], Mapping):
            item, voter, vote = _code("votes", _triples(votes), 3)
            return VoteCells("votes", item, voter, vote)
    wanted = [*columns.named(), *voters, *layout.ITEM_NAMES, *layout.VOTER_NAMES]
    with open_table(with_index(votes, columns), [], wanted, name="votes") as table:
        found = find_layout(table, columns, voters)
        if isinstance(found, Long):
            names = [found.item, found.voter, found.vote, *found.extras.values()]
            item, voter, vote, *rest = _code(
                table.name, table.blocks(names), len(names)
            )
            extras = dict(zip(found.extras, rest))
        else:
            item, voter, vote = _code(table.name, _triples(_melt(table, found)), 3)
            extras = {}
        return VoteCells(table.name, item, voter, vote, extras, found, table.delimiter)


def _code(source: str, blocks: Iterable[Block], width: int) -> list[Coded]:
    coders, size = [_Coder() for _ in range(width)], 0
    for block in blocks:
        if (size := size + len(block[0])) > MAX_VOTES:
            raise ValueError(f"{source}: more than the limit of {MAX_VOTES:,} votes")
        for coder, cells in zip(coders, block):
            coder.extend(cells)
    return [coder.finish() for coder in coders]


def _triples(rows: Iterator[Sequence[Any]]) -> Iterator[Block]:
    while block := list(islice(rows, BLOCK_ROWS)):
        kinds = set(map(type, block))
        is_other = any(issubclass(kind, (str, Mapping)) for kind in kinds)
        if is_other or set(map(len, block)) != {3}:
            raise TypeError(
                "votes must be a file's path, a DataFrame, or (item, voter, vote) rows"
            )
        yield list(zip(*block))


def _melt(table: Table, wide: Wide) -> Iterator[tuple[Any, str, Any]]:
    """Yield a vote for each cell that a row has, so a sparse table costs only its size."""
    voters = set(wide.voters)
    for row in table:
        item = row.get(wide.item)
        for name, cell in row.items():
            if name in voters:
                yield item, name, cell
