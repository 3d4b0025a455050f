"""What an answer looks like when there are no options."""

import json
import re
from collections.abc import Hashable
from typing import Any

from protocol.equality import same_answer, unwrapped
from protocol.replies import wording
from protocol.replies.forms import Form
from protocol.replies.loose_json import text_of

_LONGEST = 400
_BOX = re.compile(r"\\(?:boxed|fbox) ?\{")
_BRACKETED = re.compile(r"[\s*]{0,9}\[\[([^\[\],\n]{1,200})\]\]")
_BRACE = re.compile(r"\\.|[{}]")
# An answer runs to the end of its sentence, which "St." and "U.S." do not end.
_ANSWER = re.compile(
    rf"""\s{{0,9}} (?:\*\*\s{{1,9}})? (?:[Tt]he\ (?:final\ )?answer\ is:?\ )?
    (?:\\\[(?=\s*\n)\s|\$\$\s|```\w*\n)?
    (?P<answer>[^\n]{{1,{_LONGEST}}}?)
    (?: <[/|]\w{{1,20}}\|?> | [ \t]{{0,9}}(?:\r?\n|\Z) | 。
      | (?<!\b[A-Z])(?<!\b[A-Z][a-z])\.\**[ ](?=[A-Z]) | (?<=\w\*\*),?[ ](?!.{{0,6}}\*\*)
      | ;[ ](?=[a-z]{{2}}) | ,?[ ](?:because|since)[ ] | ,[ ](?:as|which|not|so|but|given)[ ]
      | (?<=\d)(?: [ ]\((?=(?:\d+[ ])?[a-z]{{2}}) | [ ][–—][ ]
               | (?:,|[ ]-)[ ](?=(?:the|i\.e|that|it)\b) ) )""",
    re.VERBOSE,
)
_WITHHELD = wording.phrases(r"\ (?:not\ \W?\d | \d[\d.,]*+\ or\ \d)")
_UNDECIDED = wording.phrases(r"""\A(?:not|either|unclear|that)\s | \Aunclear\Z | [?:]\Z
    | \d\sor\s(?:maybe\s)?\d""")
_SCALAR = re.compile(r"true|false|-?(?:0|[1-9]\d{0,99})(?:\.\d{1,99})?")


class OpenAnswer(Form):
    """Any text that is no refusal."""

    def at(self, text: str, start: int) -> str | None:
        if bracketed := _BRACKETED.match(text, start):
            return bracketed[1].strip() or None
        found = _ANSWER.match(text, start)
        if not found:
            return None
        if box := _BOX.search(text, start, found.end()):
            return _in_braces(text, box.end())
        answer = found["answer"]
        if answer.count("**") == 1:  # the bold began before the answer
            answer = answer.replace("**", "")
        answer = unwrapped(answer)
        return None if _UNDECIDED.search(answer) else unless_refusal(answer)

    def whole(self, text: str) -> None:
        """Nothing marks a line as an answer, when any line could be one."""

    def in_field(self, value: str) -> Any:
        # A number stays text if Python would spell it otherwise, as it would 3.10.
        if _SCALAR.fullmatch(value) and json.dumps(json.loads(value)) == value:
            return json.loads(value)
        return unless_refusal(text_of(value))

    def is_attempt(self, text: str, start: int, is_promised: bool) -> bool:
        is_given = bool(_BOX.match(text, start) or _WITHHELD.match(text, start))
        return is_given or super().is_attempt(text, start, is_promised)

    def key(self, vote: Any) -> Hashable:
        return same_answer(vote)


def unless_refusal(answer: str) -> str | None:
    """Return an answer, unless it is blank or begins by declining to answer."""
    opening = answer[:200].replace("’", "'")
    return None if not answer or wording.REFUSAL.search(opening) else answer


def _in_braces(text: str, start: int) -> str | None:
    depth = 1
    for brace in _BRACE.finditer(text, start, start + _LONGEST):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if depth == 0:
            return text[start : brace.start()].strip() or None
    return None
