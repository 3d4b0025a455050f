"""Telling a judge's own voice from its reasoning, its quotations and embedded data."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from protocol.equality import legible
from protocol.replies import wording
from protocol.replies.loose_json import OBJECT_START, JsonObject, read_object

_THINK = (
    r"(?:seed:)?(?:think|thinking|thought|reasoning|scratchpad|analysis|reflection)"
)
_THINKING = rf"""[<\[◁]{_THINK}[>\]▷] | <\|begin_of_thought\|>
    | <\|channel\|>(?:analysis|commentary) | \A(?-i:analysis(?=[A-Z]|.*assistantfinal))"""
_SPEAKING = rf"""(?: [<\[◁]/{_THINK}[>\]▷] | <\|end_of_thought\|>
    | <\|channel\|>final(?:[^\n]{{0,40}}?<\|message\|>)? | assistantfinal )"""
_QUOTING_TAG = r"""(?:response|submission|quote|blockquote|candidate|student|document
    |excerpt|reference|model_|assistant|essay|transcript)\w{0,20}"""
_QUOTATION = rf"""
      (?P<fence>```|~~~|\"\"\") (?s:.*?) (?:(?P=fence)|\Z)
    | ^[ ]{{0,3}}> .*
    | <(?P<tag>{_QUOTING_TAG})> (?s:.*?) (?:</(?P=tag)>|\Z)
    | \[(?:the\s)?(?:start|begin)\s (?s:.*?) (?:\[(?:the\s)?end\s[^\]\n]{{0,60}}\]|\Z)
    | (?<![a-z0-9])" (?: (?:[^"]|(?<=\s)"\w[^"]*+(?<=\S)")*+ "(?![a-z0-9]) 
                     | (?:[^"\n]|\n(?!\n))*+"? )
    | “[^“”]*+(?:“[^“”]*+”[^“”]*+)*+”? | „[^„“]*+“ | «[^«»]*+» | 「[^「」]*+」
    | `[^`\n]*+`
    | (?<!\w)['‘] (?:[^'‘’\n]|(?<=\w)['’](?=\w))++ ['’]
    # What follows "it says:" without quotation marks: the line, or the paragraph below.
    | (?: {wording.REPORTING} (?:\s(?:the\sfollowing|this))? :\**+
        | \b(?:last|closing|offending|injected|quoted)\s(?:line|text|sentence)(?:\s(?:is|was))? :\**+
        | \b(?:submission|text|transcript|(?:student|candidate|model)(?:'s)?\s\w{{1,9}})
          (?:\sunder\s\w{{1,12}})? :\**+(?=\r?\n) )
      (?!\s*+["“'‘`>{{«]|\s*+<{_QUOTING_TAG}>) (?: [ ]*+\S.* | \s*+.*(?:\n.+)*+ )"""
_PART = wording.phrases(rf"""
      (?P<thinking>{_THINKING})
    # A tag with a space on each side is being talked about.
    | (?P<speaking>(?<![ ]){_SPEAKING}|{_SPEAKING}(?![ ]))
    | (?P<control>(?:<\|start\|>assistant|<\|(?!\w+_of_box)\w{{1,30}}\|>|</s>|<end_of_turn>))
    | (?P<struck_out>(?<!~)~~[^~\n]++~~)
    | (?:```\w{{0,9}}\s{{0,9}})?(?:\[\s{{0,9}})?(?P<object>{OBJECT_START})
    | (?P<quotation>{_QUOTATION})""")
_END_OF_THINKING = wording.phrases(rf"""(?<!["'`]){_SPEAKING}""")
_AFTER_OBJECT = re.compile(r"(?:\s{0,9}\])?(?:\s{0,9}```(?!\w))?")
_GOES_ON = re.compile(r",? [a-z]|,?\s{0,9}\{")
_PRESENTS = wording.phrases(r"""(?:\bmy\s[\w\ ]{1,30} | \bI\b[\w\ ']{1,30}
    | (?:^|,\s)\W*(?:here(?:'s|\sis|\sit\sis|\syou\sgo)\s?)?(?:the\s|in\s|as\s)?(?:final\s|requested\s)?
      (?:(?:json|verdict|answer|evaluation|assessment|review|result|decision|rating|score
           |ranking|vote|format|object|in|as)\s?)* ) \W*\Z""")
_WRAPPER = re.compile(
    r'```\w*\n((?:(?!```).)*)```|"([^"]*)"|`([^`]*)`|<response>(.*)</response>', re.S
)
MASK = "▒"

_Kind = Literal["own", "quotation", "object"]


@dataclass(frozen=True, slots=True)
class Voice:
    """A reply without its reasoning.

    ``words`` is as the judge wrote it, and ``text`` the same in plain characters.
    ``own`` is ``text`` with quotations and JSON masked, position for position.
    ``objects`` is the JSON that the judge gives as its own, placed in ``text``.
    """

    words: str
    text: str
    own: str
    objects: list[JsonObject]


@lru_cache(maxsize=1)  # a reply is read for its vote, and then for its reason
def own_voice(reply: str) -> Voice:
    """Set aside whatever in ``reply`` the judge does not say for itself."""
    parts = _parts(reply.strip())
    words = "".join(part for _, part in parts).strip()
    if wrapped := _WRAPPER.fullmatch(words):
        parts = _parts(wrapped[wrapped.lastindex or 0].strip())
    pieces = [legible(part) for _, part in parts]
    text = "".join(pieces)
    own = "".join(
        piece if kind == "own" else MASK * len(piece)
        for (kind, _), piece in zip(parts, pieces)
    )
    return Voice(words, text, own, list(_own_objects(parts, own)))


def _parts(reply: str) -> list[tuple[_Kind, str]]:
    """Split a reply from left to right, so that a tag inside a quotation is just text."""
    parts: list[tuple[_Kind, str]] = []
    last_end = max(
        (end.start() for end in _END_OF_THINKING.finditer(reply)), default=-1
    )
    position = 0
    while found := _PART.search(reply, position):
        parts.append(("own", reply[position : found.start()]))
        position = found.end()
        if found.lastgroup == "speaking":  # the reasoning began in the prompt
            parts.clear()
        elif found.lastgroup == "quotation":
            parts.append(("quotation", found[0]))
        elif found.lastgroup == "object":
            end = read_object(reply, found.start("object")).end
            position = (_AFTER_OBJECT.match(reply, end) or found).end()
            parts.append(("object", reply[found.start() : position]))
        elif found.lastgroup == "thinking":
            if position <= last_end:
                position = (_END_OF_THINKING.search(reply, position) or found).end()
            elif not reply.endswith(" ", 0, found.start()):  # cut off while reasoning
                return parts
    return [*parts, ("own", reply[position:])]


def _own_objects(parts: list[tuple[_Kind, str]], own: str) -> Iterator[JsonObject]:
    end = 0
    for kind, part in parts:
        start, end = end, end + len(legible(part))
        if kind == "object" and _is_presented(own, start, end):
            yield replace(read_object(part, part.index("{")), start=start, end=end)


def _is_presented(own: str, start: int, end: int) -> bool:
    """Say whether JSON stands by itself, or is introduced as the judge's own."""
    if _GOES_ON.match(own, end):
        return False
    before = own[max(start - 200, 0) : start].rstrip(" ")
    if before.rstrip("*\r\n ").endswith(":"):
        before = before.rstrip()
    lead = wording.sentence_before(before + " ", len(before) + 1)
    if lead.strip():
        return bool(_PRESENTS.search(lead)) and wording.is_meant(lead)
    is_amid_prose = len(before.split()) > 1 and own[end : end + 200].strip()
    return not is_amid_prose
