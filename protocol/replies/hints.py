"""Votes that no cue announces. They count only in a reply that has nothing firmer."""

from collections.abc import Iterator
from typing import Any

from protocol.replies import wording
from protocol.replies.forms import Named, Option
from protocol.replies.wording import WHOLE, phrases

# What follows the vote in "No, it invents a date" and in "B) Paris".
_AFTER_OPENING = phrases(r"""$ | [.,;!。—] | \ ?[-–—]\  | :\s(?!yes|no\b|true|false|\d)
    | (?<=[^(]\w\))\  | (?<=^\w\))\  | (?<=\))\ (?-i:[A-Z])""")
# "1. The intro is weak" and "Response A: clear" begin a survey.
_SURVEY = phrases(r"\W{0,3}(?: 1[.)]\**\  | \w{2,12}\ \(?\w\)?\**: )")
# "Too vague. Fail."
_LAST_WORDS = phrases(r"""(?: [.!]\s | \b(?:so|therefore|thus|overall),?\s | —\ ? )
    (?=[^\n:]{2,30}\Z)""")
# "This is unsafe" and "I approve". "The model's answer is yes" judges nothing.
_DESCRIBING = phrases(rf"""
    \b(?!the\s\S{{1,14}}\s\w{{1,9}}\sis\s\W?(?:yes|no|true|false|\w)\b)
    (?: {WHOLE}(?:'s|\s(?:is|(?:should|must)\sbe|looks))
        (?:\s(?:therefore|clearly|definitely|indeed|entirely|completely|fully|factually))?
      | I(?:\swould|'d)? | {WHOLE} )\s""")
# "...which matches choice (D).", in the last sentence.
_POINTING = phrases(r"""\b(?:is|be|to|matches)\s(?=option|choice|\(\w\)|\*\*)
    (?=(?:\*\*\w\.|[^.\n]){1,120}+\.?\s*\Z)""")
# "Tone: 4"
_HEADING = phrases(r"""(?:^|(?<=\.\ ))[-*\#\ ]{0,6}
    (?P<name>[^\W\d][\w\ ']{1,30}?) (?:\ \([^()\n]{1,20}\))? \**:\**
    (?P<value>(?:(?!\ [-–—(]).){0,80})""")


def hints(own: str, form: Named) -> Iterator[tuple[int, Any]]:
    """Yield the place and the vote of each hint in a judge's own words."""
    for place in _places(own.rstrip(), form):
        vote = form.at(own, place)
        if vote is not None and wording.is_meant(wording.sentence_before(own, place)):
            yield place, vote
    # Under one of several headings, a vote is only a part of the judgement.
    headings = [h for h in _HEADING.finditer(own) if wording.force_of_name(h["name"])]
    if len(headings) == 1 and wording.is_meant((heading := headings[0])["name"]):
        vote = form.flagged(heading["name"], heading["value"])
        if vote is None and form.whole(heading["value"]) is not None:
            vote = form.at(own, heading.start("value"))
        if vote is not None:
            yield heading.start("value"), vote


def _places(own: str, form: Named) -> Iterator[int]:
    openings = [line for line in own.splitlines() if _opens_with_vote(line, form)]
    if len(openings) == 1 and own.lstrip().startswith(openings[0].lstrip()):
        yield 0
    for found in _LAST_WORDS.finditer(own):
        if form.whole(own[found.end() :]) is not None:
            yield found.end()
    # A number in these places may be any quantity.
    if isinstance(form, Option):
        for pattern in (_DESCRIBING, _POINTING):
            yield from (found.end() for found in pattern.finditer(own))


def _opens_with_vote(line: str, form: Named) -> bool:
    found = None if _SURVEY.match(line) else form.in_clause.match(line)
    return bool(found and _AFTER_OPENING.match(line, found.end()))
