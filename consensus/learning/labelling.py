"""From the text of votes, truths and options to labels and blanks."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from consensus.learning.arrays import BLANK, Ints, Mask
from consensus.learning.vote_cells import Coded, VoteCells
from protocol.equality import sort_key


class Labels:
    """The distinct answers among some texts, sorted as the answers of an open vote are.

    ``keys`` has what each is compared by, and ``spellings`` the text that most votes have.
    """

    def __init__(
        self,
        votes: Mapping[str, int],
        others: Iterable[str],
        key: Callable[[str], Hashable],
    ) -> None:
        counts = {**dict.fromkeys(filter(None, others), 0), **votes}
        keys = {text: key(text) for text in counts}
        usual: dict[Hashable, str] = {}
        for text in sorted(counts, key=lambda text: (-counts[text], text)):
            usual.setdefault(keys[text], text)
        self.keys: list[Any] = sorted(usual, key=lambda each: _rank(each, usual[each]))
        self.spellings = [usual[each] for each in self.keys]
        places = {each: place for place, each in enumerate(self.keys)}
        self._places = {text: places[each] for text, each in keys.items()}

    def index(self, texts: Iterable[str]) -> Ints:
        """Return each text's place among the labels, or BLANK."""
        return np.array([self._places.get(text, BLANK) for text in texts], np.intp)

    def index_options(self, options: Sequence[str]) -> tuple[int, ...]:
        """Return the places of one item's options, which must stay apart."""
        places: dict[int, str] = {}
        for option in options:
            if (other := places.setdefault(self._places[option], option)) != option:
                raise ValueError(
                    f"the options {other!r} and {option!r} would count as one answer; "
                    "use --normalize exact"
                )
        return tuple(places)


def _rank(key: Hashable, spelling: str) -> Any:
    return (False, key) if isinstance(key, (int, float)) else sort_key(spelling)


def marked_blank(
    cells: VoteCells, marks: Sequence[str], options: Mapping[str, Sequence[str]]
) -> Mask:
    """Say which votes are marks for a blank.

    Given each item's ``options``, a mark is a vote where it is one of them. It is also a
    vote on an open question in a file that a batch wrote, whose blanks are empty.
    """
    is_ours = cells.is_from_batch
    marked = np.zeros(len(cells.vote.codes), bool)
    for code, text in enumerate(cells.vote.texts):
        if text in marks:
            is_blank = cells.vote.codes == code
            if options:
                ballots = (options[item] for item in cells.item.texts)
                is_vote = [text in each if each else is_ours for each in ballots]
                is_blank &= ~np.array(is_vote)[cells.item.codes]
            marked |= is_blank
    return marked


def count_texts(column: Coded, among: Mask) -> Counter[str]:
    """Count the texts of some of a column's cells, leaving out the empty one."""
    counts: Counter[str] = Counter()
    for text, n in zip(column.texts, np.bincount(column.codes[among]).tolist()):
        if text and n:
            counts[text] += n
    return counts


def blanks_note(where: str, marks: Counter[str]) -> list[str]:
    """Say how many marks were read as blanks, if any were."""
    if not marks:
        return []
    counts = ", ".join(f"{n:,} {mark!r}" for mark, n in sorted(marks.items()))
    return [
        f"Read as blank in the {where}: {counts}. To change what marks a blank, "
        "use --missing."
    ]
