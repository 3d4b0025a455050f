"""Reading the items' right answers."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from typing import Any

from consensus.files.tables import Row, Table, TableSource, open_table, trimmed
from consensus.files.tables.cells import is_nan
from consensus.files.tables.decimals import decimal_points
from consensus.files.tables.frames import is_frame
from consensus.files.tables.grid import UNNAMED
from consensus.learning.layout import (
    ITEM_NAMES,
    TRUTH_NAMES,
    VOTE_NAMES,
    Columns,
    with_index,
)
from consensus.learning.text_hash import TextHash, edited_rows
from protocol.equality import Normalize, same_answer
from protocol.mistakes import within

OneTruth = TableSource | Mapping[Any, Any]
TruthSource = OneTruth | Sequence[OneTruth]
TextHashes = Callable[[Set[str]], Mapping[str, TextHash]]  # those known of some items

# What R, pandas, databases and spreadsheets write for a blank. Not None: it is an answer.
MISSING = (
    *("NA", "N/A", "n/a", "NaN", "nan", "NAN", "-nan", "<NA>", "NaT"),
    *("NULL", "Null", "null", "\\N"),
    *("#N/A", "#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!"),
)
_SERIES_COLUMN = "0"  # pandas' header for a Series without a name


@dataclass
class Truth:
    """Each item's label, by its id.

    ``blanks`` has the items whose cell is a mark such as ``NA``, which only the item's
    options can make a label. ``reviewed`` are those known from a review file alone.
    ``outdated`` has those whose text was edited after every label, with a label's table.
    """

    labels: dict[str, str] = field(default_factory=dict)
    blanks: dict[str, str] = field(default_factory=dict)
    reviewed: set[str] = field(default_factory=set)
    outdated: dict[str, str] = field(default_factory=dict)
    nans: int = 0

    def is_reviewed(self, item: str) -> bool:
        """Say whether an item has a label, and has it from a review file alone."""
        return item in self.reviewed and item in self.labels

    def outdated_note(self) -> list[str]:
        """Say how many labels are outdated, if any are."""
        if not self.outdated:
            return []
        return [
            f"Rows that were edited since they were labelled: {len(self.outdated):,}, "
            f"such as {min(self.outdated)!r}. Their labels are not used; give new "
            "ones in a table that has the new text, or just id and truth."
        ]

    def spelt_as(self, items: Iterable[str]) -> "Truth":
        """Return the truth under these ids, where just one side has pandas' ``7.0`` for 7."""
        ids = set(items)
        unmatched = ids - self.labels.keys() - self.blanks.keys()
        whole = {item.removesuffix(".0"): item for item in unmatched}

        def respelt(item: str) -> str:
            return item if item in ids else whole.get(item.removesuffix(".0"), item)

        return replace(
            self,
            labels={respelt(item): label for item, label in self.labels.items()},
            blanks={respelt(item): mark for item, mark in self.blanks.items()},
            reviewed=set(map(respelt, self.reviewed)),
        )


def read_truth(
    source: TruthSource,
    columns: Columns = Columns(),
    missing: Sequence[str] = MISSING,
    normalize: Normalize = same_answer,
    numeric: bool = False,
    text_hashes: TextHashes = lambda items: {},
) -> Truth:
    """Read a table, a mapping or a pandas Series, or a list of them that must agree."""
    truth = Truth()
    sampled: set[str] = set()
    for part in _parts(source):
        wanted = [*columns.named(), *ITEM_NAMES, *TRUTH_NAMES]
        with open_table(_as_table(part, columns), [], wanted, name="truth") as table:
            items, labels = _truth_columns(table, columns)
            is_review = _is_review(table) or _only_marked_have_labels(table, labels)
            cells = [cell for (block,) in table.blocks([labels]) for cell in block]
            truth.nans += sum(map(is_nan, cells))
            points = {}
            if numeric or normalize is same_answer:
                points = _decimal_points(table, cells, numeric)
            edited = _edited(table, items, labels, text_hashes)
            for item, row in _labelled(table, items, labels):
                label = trimmed(row.get(labels))
                if table.position in edited:
                    truth.outdated[item] = table.name
                elif label in missing:
                    truth.blanks[item] = label
                    if is_review:  # the item's options may yet make it a label
                        truth.reviewed.add(item)
                else:
                    _add_label(truth, table, item, points.get(label, label), normalize)
                    (truth.reviewed if is_review else sampled).add(item)
    truth.reviewed -= sampled
    for item in truth.labels:
        truth.blanks.pop(item, None)
        truth.outdated.pop(item, None)
    return truth


def _edited(table: Table, items: str, labels: str, hashes: TextHashes) -> set[int]:
    if len(table.header) <= 2:  # it shows no text
        return set()
    present = hashes({item for item, _ in _labelled(table, items, labels)})
    return edited_rows(table, _labelled(table, items, labels), present)


def _decimal_points(table: Table, cells: list[Any], numeric: bool) -> dict[str, str]:
    with within(table.name):
        texts = sorted(set(map(trimmed, cells)))
        return decimal_points(texts, table.delimiter, numeric)


def _add_label(
    truth: Truth, table: Table, item: str, label: str, normalize: Normalize
) -> None:
    first = truth.labels.setdefault(item, label)
    if first != label and normalize(first) != normalize(label):
        raise table.error(
            f"item {item!r} has two different truths, {first!r} and {label!r}"
        )


def _parts(source: Any) -> Sequence[Any]:
    """Return each table or mapping that a source is made of."""
    if not isinstance(source, (list, tuple)):
        return [source]
    are_rows = all(isinstance(row, Mapping) and "truth" in row for row in source)
    return [source] if are_rows else source


def _as_table(part: Any, columns: Columns) -> Any:
    if is_frame(part):
        return with_index(part, columns)
    if isinstance(part, (str, os.PathLike)) or not hasattr(part, "items"):
        return part
    rows = [{"item": item, "truth": label} for item, label in part.items()]
    return rows or [{"item": None, "truth": None}]


def _is_from_batch(table: Table) -> bool:
    return all(map(table.find, ("id", "status", "review")))


def _is_review(table: Table) -> bool:
    """Tell a review file from results that were labelled, which count their tokens."""
    return _is_from_batch(table) and not table.find("tokens")


def _only_marked_have_labels(table: Table, labels: str) -> bool:
    """Say whether someone did the review in the results, and left the other rows blank."""
    if not _is_from_batch(table):
        return False
    review = table.require("review")
    unmarked = [
        bool(trimmed(row.get(labels)))
        for row in table
        if trimmed(row.get(review)).casefold() in ("false", "0")
    ]
    return bool(unmarked) and not any(unmarked)


def _truth_columns(table: Table, columns: Columns) -> tuple[str, str]:
    """Return the item's column and the truth's. ``columns`` may be meant for another file."""
    if _is_from_batch(table):
        columns = Columns(
            item="id", truth="truth" if _is_review(table) else columns.truth
        )
    item = table.find(*filter(None, [columns.item]), *ITEM_NAMES)
    label = table.find(*filter(None, [columns.truth]), "truth")
    if label is None and columns.truth is None:
        found = list(filter(None, map(table.find, TRUTH_NAMES)))
        # Beside a voter, or beside other columns, a "label" may be somebody's vote.
        others = [name for name in table.header if not name.startswith(UNNAMED)]
        if not found and len(others) == 2:
            found = list(filter(None, map(table.find, [*VOTE_NAMES, _SERIES_COLUMN])))
        label = found[0] if len(found) == 1 else None
    if item is None or label is None:
        lacking = "item" if label else columns.truth or "truth"
        raise ValueError(
            f"{table.name}: no column named {lacking!r}; its header has "
            f"{table.listing()}. Say which with --columns item=NAME,truth=NAME"
        )
    return item, label


def _labelled(table: Table, items: str, labels: str) -> Iterator[tuple[str, Row]]:
    for row in table:
        if trimmed(row.get(labels)):
            if not (item := trimmed(row.get(items))):
                raise table.error("the item is empty")
            yield item, row
