"""Signs that a table is not what it seems: misspellings, and columns that are no voters."""

from __future__ import annotations

import difflib
import re
import reprlib
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from consensus.learning.arrays import BLANK, Mask
from consensus.learning.layout import SAY_WHICH

if TYPE_CHECKING:
    from consensus.learning.recording import Recording

_BLANK_LIKE = {"none", "nil", "na", "n.a.", "missing", "undefined", "-", "--", "?", "."}
_MOST_NAMED = 5
_MOST_COMPARED = 1_000
_FEW_LABELS = 50  # with more, the question is open, and a truth may well get no vote
_LONGEST_NAME = 40
_ENOUGH_VOTES = 5
_STRAY_SHARE = 0.2  # of a column's cells that look like the other columns'
_TOO_LUCKY = 0.001


def misspelt_voters(recording: Recording) -> list[str]:
    """Name voters that may be one voter, spelt in two ways."""
    spellings = defaultdict(list)
    for at, name in enumerate(recording.voters):
        spellings[_skeleton(name)].append(at)
    groups = [group for group in spellings.values() if len(group) > 1]
    for one, other in islice(_one_slip_apart(list(spellings)), _MOST_NAMED * 4):
        pair = [spellings[one][0], spellings[other][0]]
        items = [recording.item[recording.voter == at] for at in pair]
        if not np.intersect1d(*items).size:  # two who share an item are two
            groups.append(pair)
    return [
        f"{' and '.join(ascii(recording.voters[at]) for at in group[:_MOST_NAMED])} "
        "count as different voters; is one a misspelling?"
        for group in groups[:_MOST_NAMED]
    ]


def _skeleton(name: str) -> str:
    """Return a name without its case, accents, spaces and punctuation."""
    letters = unicodedata.normalize("NFKD", name).casefold()
    return re.sub(r"(?<!\d)[\W_]|[\W_](?!\d)", "", letters) or name


def _one_slip_apart(names: list[str]) -> Iterator[tuple[str, str]]:
    """Yield pairs that differ by one letter: added, changed or moved.

    Three or more such names are a series, as are names that differ in a digit or in
    their last letter.
    """
    near = defaultdict(set)
    for name in names:
        if 3 <= len(name) <= _LONGEST_NAME:
            near[name].add(name)
            for at, letter in enumerate(name):
                if letter.isalpha() and len(name) > 3:
                    near[name[:at] + name[at + 1 :]].add(name)
    pairs = {(min(group), max(group)) for group in near.values() if len(group) == 2}
    yield from sorted((one, other) for one, other in pairs if one[:-1] != other[:-1])


def unlisted_blanks(recording: Recording) -> list[str]:
    """Name votes that look like marks for a blank, and are no truth and no option."""
    known = set(recording.truth.tolist()).union(*set(recording.options))
    return [
        f"{spelling!r} counts as a vote. If it marks a blank, give it to --missing."
        for at, spelling in enumerate(recording.spellings)
        if spelling.casefold() in _BLANK_LIKE and at not in known
    ]


def misspelt_truths(recording: Recording) -> list[str]:
    """Name truths that no vote can match, with the vote that each may mean."""
    voted = np.unique(recording.label[recording.label != BLANK]).tolist()
    possible = [BLANK, *voted, *(at for each in set(recording.options) for at in each)]
    items = np.flatnonzero(~np.isin(recording.truth, possible))
    labels, first, counts = np.unique(
        recording.truth[items], return_index=True, return_counts=True
    )
    notes = []
    for at in np.argsort(-counts, kind="stable")[:_MOST_COMPARED]:
        truth, rivals = recording.spellings[labels[at]], voted
        if is_open := len(voted) > _FEW_LABELS:
            start, end = np.searchsorted(
                recording.item, items[first[at]] + np.arange(2)
            )
            rivals = sorted(set(recording.label[start:end].tolist()) - {BLANK})
        meant = _nearest(truth, [recording.spellings[each] for each in rivals], is_open)
        if meant or not is_open:
            notes.append(
                f"No vote is {reprlib.repr(truth)}, the truth of {counts[at]:,} of the "
                f"items; "
                + (f"does it mean {meant!r}?" if meant else "is it misspelt?")
            )
    return notes[:_MOST_NAMED]


def _nearest(word: str, known: list[str], is_open: bool) -> str | None:
    if len(word) > _LONGEST_NAME or re.search(r"\d", word):
        return None
    folded = {each.casefold(): each for each in known if len(each) <= _LONGEST_NAME}
    word = word.casefold()
    close = [] if is_open else [each for each in folded if each.startswith(word)]
    close += difflib.get_close_matches(word, folded, 1, 0.8 if is_open else 0.5)
    return folded[close[0]] if close else None


def check_voter_columns(recording: Recording, numeric: bool) -> None:
    """Refuse a wide table in which some column's cells do not look like votes."""
    if len(recording.voters) < 2:
        return
    cast = recording.label != BLANK
    votes = recording.per_voter(cast)
    alike = _on_the_scale(recording) if numeric else _used_by_others(recording)
    stray = recording.per_voter(cast & alike) < _STRAY_SHARE * votes
    for at in np.flatnonzero(stray & (votes >= _ENOUGH_VOTES) & (votes < votes.sum())):
        raise ValueError(
            f"the column {recording.voters[at]!r} may not be a voter: its cells are "
            f"unlike the other columns'. {SAY_WHICH}"
        )
    answered, right = map(recording.per_voter, recording.scored())
    accuracy = right / answered.clip(1)
    runner_up, best = np.lexsort((answered, accuracy))[-2:]
    is_whole = right[best] == (recording.truth != BLANK).sum() >= 2 * _ENOUGH_VOTES
    if is_whole and accuracy[runner_up] ** right[best] < _TOO_LUCKY:
        raise ValueError(
            f"the column {recording.voters[best]!r} may not be a voter: it is the same "
            f"as the truth. {SAY_WHICH}"
        )


def _used_by_others(recording: Recording) -> Mask:
    """Say of each vote whether another voter ever gives its label."""
    one_user = np.zeros(len(recording.labels) + 1, np.intp)
    one_user[recording.label] = recording.voter
    shared = recording.label[one_user[recording.label] != recording.voter]
    return np.isin(recording.label, shared)


def _on_the_scale(recording: Recording) -> Mask:
    """Say of each rating whether it is near the range that the usual voter covers."""
    ratings = np.array([*recording.labels, np.nan], float)[recording.label]
    low, high = np.full((2, len(recording.voters)), np.nan)
    np.fmin.at(low, recording.voter, ratings)
    np.fmax.at(high, recording.voter, ratings)
    if np.isnan(low).all():
        return np.ones(len(ratings), bool)
    bottom, top = np.nanmedian(low), np.nanmedian(high)
    return np.asarray(abs(ratings - (bottom + top) / 2) <= 1.5 * (top - bottom))


def check_long_columns(recording: Recording, voter: str) -> None:
    """Refuse a table with one row an item, whose supposed voters are really votes."""
    names, labels = set(recording.voters), set(recording.spellings)
    one_each = len(recording.item) == len(recording.items)
    if one_each and names <= labels and voter.casefold() != "voter":
        raise ValueError(f"the column {voter!r} holds votes, not names. {SAY_WHICH}")
