"""Recorded labels, laid out for arithmetic: a row for each answer, a column for each item."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from consensus.learning.arrays import BLANK, Floats, Ints, Mask
from consensus.learning.folds import sample
from consensus.learning.recording import Recording

_MAX_LABELS = 50  # in a closed set
_MAX_WORTHS = 2_000_000  # voters x labels x labels
_MAX_CELLS = 30_000_000  # in one table of scores
_ITEMS_A_LABEL = 5
_LEAST_SAMPLE = 50  # items


@dataclass(frozen=True)
class Sheet:
    """Votes sorted by item. Each names the ``slot`` that its answer has on that item.

    In a closed set of labels, a label has the same slot on every item. Open answers are
    numbered item by item, and the last slot stands for any answer that nobody gave.
    ``truth`` has each item's right slot. BLANK stands for no answer, and for no truth.
    """

    item: Ints
    voter: Ints
    slot: Ints
    truth: Ints
    voters: int
    slots: int
    is_closed: bool

    @classmethod
    def of(cls, recording: Recording) -> Self:
        """Lay out a recording. Its labels are a closed set if they are few and recur."""
        items, voters, labels = map(
            len, (recording.items, recording.voters, recording.labels)
        )
        is_closed = (
            2 <= labels <= min(_MAX_LABELS, items / _ITEMS_A_LABEL)
            and voters * labels**2 <= _MAX_WORTHS
            and items * labels <= _MAX_CELLS
        )
        slot, truth, slots = (
            (recording.label, recording.truth, labels)
            if is_closed
            else _number_answers(recording)
        )
        return cls(
            recording.item, recording.voter, slot, truth, voters, slots, is_closed
        )

    @property
    def items(self) -> int:
        """How many items there are."""
        return len(self.truth)

    @property
    def known(self) -> Mask:
        """Which items have a truth."""
        return np.asarray(self.truth != BLANK)

    @cached_property
    def telling(self) -> Mask:
        """Which items have a truth and an answer, and so say something about a voter."""
        answers = np.bincount(self.item[self.cast], minlength=self.items)
        return self.known & (answers > 0)

    @cached_property
    def cast(self) -> Mask:
        """Which votes are not blank."""
        return np.asarray(self.slot != BLANK)

    @cached_property
    def answers(self) -> Floats:
        """How many answers each voter gave."""
        return np.bincount(self.voter[self.cast], minlength=self.voters).astype(float)

    @cached_property
    def regulars(self) -> Mask:
        """Which voters were asked nearly every item."""
        return np.bincount(self.voter, minlength=self.voters) >= 0.9 * self.items

    @cached_property
    def backers(self) -> Any:
        """A sparse matrix with a row for each slot of each item, marking who chose it."""
        rows = self.slot * self.items + self.item
        return self._marks(rows, self.voter, (self.slots * self.items, self.voters))

    @cached_property
    def utterances(self) -> Any:
        """A sparse matrix with a row for each item, marking each (voter, label) on it."""
        columns = self.voter * self.slots + self.slot
        return self._marks(self.item, columns, (self.items, self.voters * self.slots))

    @cached_property
    def voted(self) -> Mask:
        """Which slots of each item got a vote."""
        return np.asarray(self.tallies(np.ones(self.voters)) > 0)

    def tallies(self, weights: Floats) -> Floats:
        """Return the weight behind each slot of each item."""
        return np.asarray(self.backers @ weights).reshape(self.slots, self.items)

    def certainties(self) -> Floats:
        """Return 1 in each item's right slot, and 0 elsewhere."""
        return np.equal.outer(np.arange(self.slots), self.truth).astype(float)

    def credit(self, target: Floats) -> Floats:
        """Return each vote's chance of being right, given each slot's."""
        return np.asarray(target[self.slot, self.item] * self.cast)

    def only_items(self, kept: Mask) -> Self:
        """Return the sheet of some items, numbered anew."""
        some = self.only_votes(kept[self.item])
        return replace(some, item=kept.cumsum()[some.item] - 1, truth=self.truth[kept])

    def only_votes(self, kept: Mask | Ints) -> Self:
        """Return the sheet of some votes. Items and voters keep their numbers."""
        return replace(
            self, item=self.item[kept], voter=self.voter[kept], slot=self.slot[kept]
        )

    def sample(self, votes: int) -> Mask:
        """Mark items that hold about so many votes; first those that have a truth."""
        size = max(self.items * votes // len(self.item), _LEAST_SAMPLE)
        return sample(self.known, size)

    def hiding(self, hidden: Mask) -> Self:
        """Return the sheet without the truth of some items."""
        return replace(self, truth=np.where(hidden, BLANK, self.truth))

    def _marks(self, rows: Ints, columns: Ints, shape: tuple[int, int]) -> Any:
        places = rows[self.cast], columns[self.cast]
        return sparse.csc_array((np.ones(len(places[0])), places), shape)


def _number_answers(recording: Recording) -> tuple[Ints, Ints, int]:
    """Return each vote's slot, each truth's slot, and how many slots there are."""
    cast = recording.label != BLANK
    pairs = recording.item[cast] * len(recording.labels) + recording.label[cast]
    pairs, pair, votes = np.unique(pairs, return_inverse=True, return_counts=True)
    item, label = np.divmod(pairs, len(recording.labels))
    # Where an item has more answers than there is room for, the rarest are left blank.
    place = np.empty_like(item)
    place[np.lexsort((-votes, item))] = np.arange(len(item)) - item.searchsorted(item)
    room = max(2, min(_MAX_LABELS, _MAX_CELLS // len(recording.items)))
    nobodys = min(int(np.max(place, initial=0)) + 1, room)
    slot = np.full_like(recording.label, BLANK)
    slot[cast] = np.where(place < room, place, BLANK)[pair]
    truth = np.where(recording.truth == BLANK, BLANK, nobodys)
    right = (label == recording.truth[item]) & (place < room)
    truth[item[right]] = place[right]
    return slot, truth, nobodys + 1
