"""Reading the vote in a model's free-text reply, without guessing.

Every kind of ballot goes through the same three steps:

1. ``voice`` sets aside what is not the judge's own: reasoning, quotations and data.
2. ``statements`` collects the votes in the rest, with the ballot's ``Form``.
3. ``standing`` keeps the last conclusive one. A real conflict leaves none.
"""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from protocol.answers import check_options
from protocol.messages import LIST_BALLOTS, BallotKind, Choice, Scale
from protocol.replies import wording
from protocol.replies.forms import Form, Option
from protocol.replies.lists import Listing
from protocol.replies.loose_json import strict_field, text_of
from protocol.replies.numbers import Number
from protocol.replies.open_answers import OpenAnswer, unless_refusal
from protocol.replies.standing import standing_vote
from protocol.replies.statements import collect, without_copies
from protocol.replies.voice import MASK, Voice, own_voice

LONGEST_REASON = 1000
_START_OF_JSON = re.compile(r'\{\s*("\w*"?)?')
_PLAIN_NUMBER = re.compile(r"-?\d{1,15}(?:\.\d{1,15})?")


def read_vote(reply: str, options: Iterable[Choice] | None = None) -> Choice | None:
    """Return the option that ``reply`` chose, or None. Without options, its answer."""
    if not isinstance(reply, str):
        raise TypeError(f"reply must be a string, not {type(reply).__name__}")
    listed = check_options(options, "choice")
    choice: Choice | None = read_ballot(reply, listed, "choice")
    return choice


def read_ballot(
    reply: str,
    options: Sequence[Choice],
    kind: BallotKind,
    scale: Scale | None = None,
    question: str = "",
) -> Any:
    """Return the choice, number or list of options that ``reply`` gives, or None.

    A number counts only if it is on the ``scale``: its lowest and highest value.
    A vote that is copied from the ``question`` never overrules one in the judge's own words.
    """
    form = form_of(kind, scale and tuple(scale), *options)
    # Most replies are just the JSON that was asked for, with nothing to set aside.
    asked_for = strict_field(reply, "vote")
    if asked_for and (vote := form.in_field(asked_for)) is not None:
        return vote
    voice = own_voice(reply)
    if (vote := form.whole(voice.words)) is not None:
        return vote
    if not (statements := collect(voice, form)):
        return _unmarked_answer(voice) if isinstance(form, OpenAnswer) else None
    vote = standing_vote(statements, voice.own, form)
    if vote is not None and len(statements) > 1:
        # A copy may be a formula that was asked for, or the judged text's own claim.
        own = without_copies(statements, voice, question)
        other = standing_vote(own, voice.own, form) if own else None
        if other is not None and form.key(other) != form.key(vote):
            return None
    return vote


def read_reason(reply: str) -> str:
    """Return the reason in a reply's JSON, or else its prose without the reasoning.

    Long prose keeps its start and its end, where judges sum up. A bare vote has none.
    """
    if reason := text_of(strict_field(reply, "reason")):
        return reason
    voice = own_voice(reply)
    for data in reversed(voice.objects):
        if reason := _reason_in(data.fields):
            return reason
    words, is_bare = voice.words, len(voice.own.replace(MASK, "").split()) < 4
    if is_bare and (voice.objects or len(words.encode(errors="replace")) < 25):
        return ""
    half = LONGEST_REASON // 2 - 2
    return (
        words if len(words) <= LONGEST_REASON else f"{words[:half]} … {words[-half:]}"
    )


@lru_cache(maxsize=256, typed=True)
def form_of(kind: BallotKind, scale: Scale | None, *options: Choice) -> Form:
    """Return the form of this ballot, built once."""
    if kind in LIST_BALLOTS:
        return Listing(options, is_ranked=kind == "ranking")
    if not options:
        return Number((), scale) if kind == "number" else OpenAnswer()
    are_numbers = all(_PLAIN_NUMBER.fullmatch(str(option)) for option in options)
    return Number(options, scale) if are_numbers else Option(options)


def _unmarked_answer(voice: Voice) -> str | None:
    """Return the whole reply, unless it is a refusal or JSON that lacks its vote."""
    if any(not data.is_closed or _reason_in(data.fields) for data in voice.objects):
        return None
    if wording.UNFINISHED.search(voice.words) or _START_OF_JSON.fullmatch(voice.words):
        return None
    return unless_refusal(voice.words)


def _reason_in(fields: dict[str, str]) -> str:
    given = (text_of(fields.get(name, "")) for name in wording.REASONS)
    return next(filter(None, given), "")
