"""Recorded votes and their truth, as arrays."""

from collections import Counter
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from hashlib import blake2b
from itertools import chain
from numbers import Number
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from consensus.files.tables import trimmed
from consensus.files.tables.decimals import decimal_points
from consensus.learning import batch_columns, suspects
from consensus.learning.arrays import BLANK, Floats, Ints, Mask
from consensus.learning.labelling import Labels, blanks_note, count_texts, marked_blank
from consensus.learning.layout import SAY_WHICH, Long, Wide, parse_columns
from consensus.learning.truth import MISSING, Truth, TruthSource, read_truth
from consensus.learning.vote_cells import VoteCells, VotesSource, read_cells
from protocol.equality import Normalize, comparing, same_answer, to_number
from protocol.mistakes import within

MAX_VOTERS = 100_000
NEVER_RIGHT = "No vote is ever right. Do the votes and the truth use the same labels?"


@dataclass(frozen=True)
class Recording:  # pylint: disable=too-many-instance-attributes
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
    spellings: list[str]  # each label's usual one
    options: list[tuple[int, ...]]  # each item's labels in order, if they are known
    skipped: Mask  # the items on which early stopping left a voter unasked
    reviewed: Mask  # the items whose truth is only from a review file
    cost: Floats | None  # each vote's, or NaN
    signatures: dict[str, str]
    swapped: bool | None  # whether each vote was asked for in both orders, if known
    template: str | None  # the hash of the one that made the questions, if known

    def per_voter(self, values: NDArray[Any]) -> Floats:
        """Sum a figure that each vote has, by voter."""
        return np.asarray(np.bincount(self.voter, values, len(self.voters)), float)

    def fingerprints(self) -> list[str]:
        """Return ``id:truth``, hashed, for each item that has a truth."""
        marks = [_hash(_canonical(label), 2) for label in self.labels]
        pairs = zip(self.items, self.truth.tolist())
        return [f"{_hash(item, 6)}:{marks[at]}" for item, at in pairs if at != BLANK]

    def scored(self) -> tuple[Mask, Mask]:
        """Return which votes answer an item that has a truth, and which of them are right."""
        truth = self.truth[self.item]
        answered = (truth != BLANK) & (self.label != BLANK)
        return answered, answered & (self.label == truth)


def _hash(text: str, size: int) -> str:
    return blake2b(ascii(text).encode(), digest_size=size).hexdigest()


def _canonical(label: Any) -> str:
    return repr(float(label)) if isinstance(label, Number) else str(label)  # type: ignore[arg-type]


@dataclass(frozen=True)
class _Reading:
    """How the user asked for cells to be read."""

    marks: Sequence[str]
    options_are_votes: bool  # even if they are among the marks
    normalize: Normalize
    numeric: bool

    def key(self, text: str) -> Any:
        """Return what a label is compared by."""
        if not self.numeric:
            return self.normalize(text)
        try:
            return to_number(text)
        except ValueError as error:
            raise ValueError(
                f"{error}. If it marks a blank, give it to --missing; if its column is "
                "no voter, list the voters with --voters"
            ) from None


def read_recording(  # pylint: disable=too-many-arguments
    votes: VotesSource,
    truth: TruthSource | None = None,
    *,
    columns: Mapping[str, Any] | str | None = None,
    voters: Sequence[Any] | str | None = None,
    missing: Sequence[Any] | str | None = None,
    normalize: Literal["exact"] | None = None,
    numeric: bool = False,
) -> Recording:
    """Read votes from a table or ``(item, voter, vote)`` rows, and their truth.

    ``columns`` names the item, voter, vote and truth columns. ``voters`` lists the voters
    to read. ``missing`` replaces the usual marks for a blank.
    """
    if isinstance(missing, str):
        missing = [missing]
    reading = _Reading(
        marks=MISSING if missing is None else list(map(trimmed, missing)),
        options_are_votes=missing is None,
        normalize=comparing(normalize),
        numeric=numeric,
    )
    named = parse_columns(columns)
    listed = voters.split(",") if isinstance(voters, str) else voters
    chosen = [] if listed is None else list(filter(None, map(trimmed, listed)))
    cells = read_cells(votes, named, chosen)
    known = None
    if truth is not None:
        if isinstance(cells.layout, Long) and not named.item:
            named = replace(named, item=cells.layout.item)
        hashes = partial(batch_columns.text_hashes, cells)
        known = read_truth(
            truth, named, reading.marks, reading.normalize, numeric, hashes
        )
    with within(cells.source):
        if chosen and not isinstance(cells.layout, Wide):
            cells = cells.of_voters(chosen)
        _check_names(cells)
        recording = _assemble(cells, known, reading)
        if isinstance(cells.layout, Wide) and not chosen:
            suspects.check_voter_columns(recording, numeric)
        if isinstance(cells.layout, Long) and not named.voter:
            suspects.check_long_columns(recording, cells.layout.voter)
    recording.notes.extend(suspects.misspelt_voters(recording))
    if not numeric:
        recording.notes.extend(suspects.misspelt_truths(recording))
        recording.notes.extend(suspects.unlisted_blanks(recording))
    return recording


def _check_names(cells: VoteCells) -> None:
    item, voter = cells.item, cells.voter
    if not item.texts:
        raise ValueError("there are no votes")
    if not item.texts[0]:
        raise ValueError(f"a row of {voter.text(item.codes.argmin())!r} has no item")
    if not voter.texts[0]:
        raise ValueError(
            f"a row of item {item.text(voter.codes.argmin())!r} has no voter"
        )
    if len(voter.texts) > MAX_VOTERS:
        raise ValueError(f"more than the limit of {MAX_VOTERS:,} voters")


def _assemble(cells: VoteCells, known: Truth | None, reading: _Reading) -> Recording:
    items, vote = cells.item.texts, cells.vote
    if reading.numeric or reading.normalize is same_answer:
        points = decimal_points(vote.texts, cells.delimiter, reading.numeric)
        vote = replace(vote, texts=[points.get(text, text) for text in vote.texts])
    options = {} if reading.numeric else batch_columns.item_options(cells)
    protected = options if reading.options_are_votes else {}
    marked = marked_blank(cells, reading.marks, protected)
    counts = count_texts(vote, ~marked)
    notes = blanks_note("votes", count_texts(vote, marked) + Counter(NaN=vote.nans))
    truths = [""] * len(items)
    if known is not None:
        known = _with_marks_as_labels(known.spelt_as(items), protected, counts)
        notes += blanks_note(
            "truth", Counter(known.blanks.values()) + Counter(NaN=known.nans)
        )
        notes += known.outdated_note() + _match_truth(known, items)
        truths = [known.labels.get(item, "") for item in items]
    ballots = {(), *options.values()}
    labels = Labels(counts, chain(truths, *ballots), reading.key)
    places = {ballot: labels.index_options(ballot) for ballot in ballots}
    label = np.where(marked, BLANK, labels.index(vote.texts)[vote.codes])
    rows = _distinct_votes(cells, label)
    signatures, changed = batch_columns.signatures(cells)
    cost = batch_columns.costs(cells, reading.marks)
    return Recording(
        items=items,
        voters=cells.voter.texts,
        labels=labels.keys,
        item=cells.item.codes[rows],
        voter=cells.voter.codes[rows],
        label=label[rows],
        truth=labels.index(truths),
        notes=notes + changed,
        spellings=labels.spellings,
        options=[places[options.get(item, ())] for item in items],
        skipped=batch_columns.skipped_items(cells, reading.marks),
        reviewed=np.array([bool(known and known.is_reviewed(item)) for item in items]),
        cost=None if cost is None else cost[rows],
        signatures=signatures,
        swapped=batch_columns.were_swapped(cells),
        template=batch_columns.template(cells),
    )


def _with_marks_as_labels(
    known: Truth, options: Mapping[str, Sequence[str]], votes: Container[str]
) -> Truth:
    """Make a mark such as NA an item's label where it could be a vote on that item."""
    labels = dict(known.labels)
    blanks: dict[str, str] = {}
    for item, mark in known.blanks.items():
        is_label = item in options and mark in (options[item] or votes)
        (labels if is_label else blanks)[item] = mark
    return replace(known, labels=labels, blanks=blanks)


def _distinct_votes(cells: VoteCells, label: Ints) -> Ints:
    """Return the rows in order of item and voter, with a repeated vote only once."""
    seat = cells.item.codes * len(cells.voter.texts) + cells.voter.codes
    order = np.argsort(seat, kind="stable")
    again = np.append(False, np.diff(seat[order]) == 0)
    for row in order[again & (label[order] != np.roll(label[order], 1))][:1]:
        raise ValueError(
            f"{cells.voter.text(row)!r} has two different votes on item "
            f"{cells.item.text(row)!r}; keep one, or check the columns. {SAY_WHICH}"
        )
    return np.asarray(order[~again], np.intp)


def _match_truth(known: Truth, items: list[str]) -> list[str]:
    truths = known.labels
    if known.outdated and not truths:
        raise ValueError(*known.outdated_note())
    unvoted = truths.keys() - items
    if len(unvoted) == len(truths):
        other = f"items such as {next(iter(truths))!r}" if truths else "no item"
        raise ValueError(
            f"none of its items, such as {items[0]!r}, has a truth; "
            f"there is a truth for {other}"
        )
    if not unvoted:
        return []
    return [
        f"Items with a truth but no votes are left out: {len(unvoted):,}, "
        f"such as {min(unvoted)!r}."
    ]
