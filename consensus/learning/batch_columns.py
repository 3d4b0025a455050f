"""The columns that ``batch --votes`` writes beside each vote."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from consensus.files.tables import trimmed
from consensus.files.tables.cells import listed_in
from consensus.files.tables.decimals import decimal_points
from consensus.learning.arrays import Mask
from consensus.learning.text_hash import TextHash
from consensus.learning.vote_cells import Coded, VoteCells
from protocol.equality import to_number

# A blank, a no or a zero, in any way that a spreadsheet saves one.
_UNSET = re.compile(r"|false|no|0([.,]0+)?(e[-+]0+)?", re.IGNORECASE)


def item_options(cells: VoteCells) -> dict[str, tuple[str, ...]]:
    """Return each item's options in order, if there is such a column."""
    if (column := cells.extras.get("options")) is None:
        return {}
    parsed = list(map(_parse_options, column.texts))
    return {item: parsed[code] for item, code in _by_item(cells, column)}


def text_hashes(cells: VoteCells, items: Set[str]) -> dict[str, TextHash]:
    """Return the hash of each of these items' text, where the votes have one."""
    if (column := cells.extras.get("text_hash")) is None:
        return {}
    return {
        item: found
        for item, code in _by_item(cells, column)
        if item in items and (found := TextHash.parse(column.texts[code]))
    }


def _by_item(cells: VoteCells, column: Coded) -> Iterator[tuple[str, int]]:
    """Yield each item with the code of its cell, in a column that is about items."""
    codes = np.zeros(len(cells.item.texts), np.intp)
    np.maximum.at(codes, cells.item.codes, column.codes)  # an empty cell's is the least
    return zip(cells.item.texts, codes.tolist())


def _parse_options(cell: str) -> tuple[str, ...]:
    return tuple(filter(None, map(trimmed, listed_in(cell) or ())))


def skipped_items(cells: VoteCells, marks: Sequence[str]) -> Mask:
    """Say of each item whether early stopping left a voter unasked."""
    skipped = np.zeros(len(cells.item.texts), bool)
    if column := cells.extras.get("skipped"):
        is_set = [not (_UNSET.fullmatch(t) or t in marks) for t in column.texts]
        skipped[cells.item.codes[np.array(is_set)[column.codes]]] = True
    return skipped


def were_swapped(cells: VoteCells) -> bool | None:
    """Say whether a batch asked in both orders, or None if the votes do not all say one thing."""
    said = {not _UNSET.fullmatch(text) for text in _written(cells, "swapped")}
    return said.pop() if len(said) == 1 else None


def template(cells: VoteCells) -> str | None:
    """Return the hash of a batch's template, or None if the votes do not all have one."""
    hashes = _written(cells, "template")
    return hashes[0] if len(hashes) == 1 else None


def _written(cells: VoteCells, name: str) -> list[str]:
    """Return the distinct cells of a column, if it is a batch that wrote it."""
    column = cells.extras.get(name) if cells.is_from_batch else None
    return list(filter(None, column.texts)) if column else []


def costs(cells: VoteCells, marks: Sequence[str]) -> NDArray[np.float64] | None:
    """Return each vote's cost or NaN; or None if there is no such column."""
    if (column := cells.extras.get("cost")) is None:
        return None
    points = decimal_points(column.texts, cells.delimiter)
    prices = [
        _price(points.get(text, text)) if text and text not in marks else math.nan
        for text in column.texts
    ]
    return np.array(prices, float)[column.codes]


def _price(text: str) -> float:
    with suppress(ValueError):
        if (price := to_number(text)) >= 0:
            return price
    raise ValueError(
        f"the cost {text!r} is not a number from 0 up; mend it, or rename the column"
    )


def signatures(cells: VoteCells) -> tuple[dict[str, str], list[str]]:
    """Return the signature of each voter that has just one, and notes on those with more."""
    seen = defaultdict(list)
    if column := cells.extras.get("signature"):
        width = len(column.texts)
        for pair in np.unique(cells.voter.codes * width + column.codes).tolist():
            if signature := column.texts[pair % width]:
                seen[cells.voter.texts[pair // width]].append(signature)
    notes = []
    if changed := [voter for voter, each in seen.items() if len(each) > 1]:
        notes.append(
            "These voters were changed while their votes were recorded, so each mixes "
            f"two agents: {', '.join(map(repr, changed[:5]))}."
        )
    return {voter: each[0] for voter, each in seen.items() if len(each) == 1}, notes
