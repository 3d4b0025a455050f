"""Votes that no cue announces. They count only in a reply that has nothing firmer."""

from collections.abc import Iterator
from typing import Any

from protocol.equality import NUMBER
from protocol.replies import wording
from protocol.replies.forms import Form, Named, Option
from protocol.replies.lists import Listing
from protocol.replies.numbers import Number
from protocol.replies.wording import WHOLE, phrases

Hints = Iterator[tuple[int, Any]]

# A title or a repeated question, above the reply proper.
_TITLE = phrases(r"\s*+(?:(?:\#.*+|.*\?\**)\n++)?")
# What follows the vote in "No, it invents a date" and in "B) Paris".
_AFTER_OPENING = phrases(
    r"""$ | [.,;!。—] | \ ?[-–—]\  | :\s(?!yes|no\b|true|false|\d)
    | \ \([^()\n]{1,80}\)\.?\Z
    | (?<=[)\]])\ (?!(?:is|was|are|has|can|could|would|may|might|seems|looks|does|and)\b)"""
)
# "1. The intro is weak" and "Response A: clear" begin a survey.
_SURVEY = phrases(r"\W{0,3}(?: 1[.)]\**\  | \w{2,12}\ \(?\w\)?(?:\**:|(?<=\))\ \w) )")
# "Too vague. Fail."
_LAST_WORDS = phrases(r"""(?: [.!]\s | \b(?:so|therefore|thus|overall),?\s | —\ ? )
    (?=[^\n:]{2,30}\Z)""")
# "This is unsafe" and "I approve". "The model's answer is yes" judges nothing.
_DESCRIBING = phrases(rf"""
    \b(?!the\s\S{{1,14}}\s\w{{1,9}}\sis\s\W?(?:yes|no|true|false|\w)\b)
    (?: {WHOLE}(?:'s|\s(?:is|(?:should|must)\sbe|looks))
        (?:\s(?:therefore|clearly|definitely|indeed|entirely|completely|fully|factually))?
        (?:\s(?-i:an?)(?=\s\w\w))?
      | I(?:\swould|'d)? | {WHOLE} )\s""")
# In the last sentence: "...which matches choice (D)", "...so the topic is sport".
_POINTING = phrases(r"""
    (?: \b(?:is|be|to|matches|in|as|under)\s(?=option|choice|\(\w\)|\*\*) | ,\s(?=(?:option|choice)\s\w\.\Z)
      | \b(?:so|therefore|thus|hence|overall),?\s[\w\ ']{1,40}\s(?:is|are|as)\s(?:an?\s)?(?=\w\w) )
    (?=(?:\*\*\w\.|[^.\n]){1,120}+\.?\Z)""")
_FAULTING = phrases(
    r"\b(?:worse|worst|weak\w*|wrong|incorrect|error|mistake|flaw|loser|trap)\b"
)
# "Tone: 4"
_HEADING = phrases(r"""(?:^|(?<=\.\ )|(?<=。))[-*\#\ ]{0,6}
    (?P<name>[^\W\d][\w\ ']{1,30}?) (?:\ \([^()\n]{1,20}\))? \**:\**
    (?P<value>(?:(?!\ [-–—(]|\.\ ).){0,80})""")
_BOLD = phrases(r"\*\*[^*\n]{1,80}\*\*")
# "The capital is Lisbon."
_NAMING = phrases(r"""\A(?:the)\s[^.\n]{1,120}\s(?:is|was)\s
    (?P<answer>(?-i:[A-Z\d])[\w'-]*+(?:\ (?-i:[A-Z])[\w'-]*+){0,3})\.\Z""")
_EQUALS = phrases(rf"=\ ?\$?({NUMBER.pattern})")
_SENTENCE_START = phrases(r"^(?=.) | (?<=\.\ )")


def hints(own: str, form: Form) -> Hints:
    """Yield the place and the vote of each hint in a judge's own words."""
    own = own.rstrip()
    if isinstance(form, Listing):
        for start in _SENTENCE_START.finditer(own):
            yield from _if_meant(own, start.end(), form.unannounced(own, start.end()))
    elif isinstance(form, Named):
        yield from _under_a_heading(own, form)
        for place in _places(own, form):
            yield from _if_meant(own, place, form.at(own, place))
        if isinstance(form, Number) and form.scale is None:
            yield from _worked_out(own, form)
    elif named := _NAMING.match(own):
        yield from _if_meant(own, named.start("answer"), named["answer"])
    elif (bold := _emphasis(own)) is not None:
        yield from _if_meant(own, bold, form.at(own, bold))


def _if_meant(own: str, place: int, vote: Any) -> Hints:
    if vote is not None:
        lead = wording.sentence_before(own, place)
        if wording.is_meant(lead) and not _FAULTING.search(wording.last_clause(lead)):
            yield place, vote


def _places(own: str, form: Named) -> Iterator[int]:
    start = title.end() if (title := _TITLE.match(own)) else 0
    openings = [line for line in own.splitlines() if _opens_with_vote(line, form)]
    if len(openings) == 1 and own.startswith(openings[0].lstrip(), start):
        yield start
    for found in _LAST_WORDS.finditer(own):
        if form.whole(own[found.end() :]) is not None:
            yield found.end()
    # A number in these places may be any quantity.
    if isinstance(form, Option):
        for pattern in (_DESCRIBING, _POINTING):
            yield from (found.end() for found in pattern.finditer(own))
    elif (place := _emphasis(own)) is not None:
        yield place


def _opens_with_vote(line: str, form: Named) -> bool:
    found = None if _SURVEY.match(line) else form.in_clause.match(line)
    return bool(found and _AFTER_OPENING.match(line, found.end()))


def _under_a_heading(own: str, form: Named) -> Hints:
    """Yield the vote in "Tone: 4", unless other headings make it one part of several."""
    parts = []
    for heading in _HEADING.finditer(own):
        name, value = heading["name"], heading["value"]
        if wording.force_of_name(name) and wording.is_meant(name):
            vote = form.flagged(name, value)
            if vote is None and form.whole(value) is not None:
                vote = form.at(own, heading.start("value"))
            # "Categories: violence" is a remark on a label; "Depth: poor" is a rating.
            if vote is not None or isinstance(form, Number) or name[-1].isdigit():
                parts.append((heading.start("value"), vote))
    if len(parts) == 1 and parts[0][1] is not None:
        yield parts[0]


def _emphasis(own: str) -> int | None:
    """Return the place of the reply's only bold words, if "is" leads to them."""
    bold = [found.start() for found in _BOLD.finditer(own)]
    links = " is ", " was ", " are ", "= "
    is_stated = len(bold) == 1 and own.endswith(links, 0, bold[0])
    return bold[0] if is_stated else None


def _worked_out(own: str, form: Number) -> Hints:
    """Yield the result of the last sum, if the closing sentence has just that number."""
    closing = wording.sentence_before(own, len(own))
    results = _EQUALS.findall(own)
    if results and NUMBER.findall(closing) == results[-1:]:
        yield from _if_meant(own, own.rindex(results[-1]), form.whole(results[-1]))
