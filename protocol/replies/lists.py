"""What a ranking or an approval ballot looks like."""

import re
from collections.abc import Hashable, Sequence
from typing import Any

from protocol.equality import legible
from protocol.messages import Choice
from protocol.replies import wording
from protocol.replies.forms import Form, Option

_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth".split()
_ORDINAL = "|".join(_ORDINALS)
_MARKER = wording.phrases(rf"""[\s*,;]{{0,9}}(?:[-•]\s[*]{{0,2}})?
    (?: (?:rank\s|\#|\()?(?P<number>\d{{1,3}})(?:st|nd|rd|th)?(?:\splace)?\**
      (?:[.):](?!\d)|\ [-–](?=\ ))
      | (?:\|\ ?|\#)(?P<row>\d{{1,3}})(?:\ ?\||\ )
      | (?P<ordinal>{_ORDINAL})(?:\splace)?\**: )
    | [\s*]{{0,9}}?^\ ?[-•*]\s""")
# The rest of an entry's line, the indented lines under it, and a few before the next.
_COMMENT = wording.phrases(
    r"""[^\n]{0,1000}? (?:$|(?=[,;]?\ \d{1,3}[.)]\ ))
    (?: \n{1,3}(?:\ {2}|\t).{0,1000}+$ ){0,9}+
    (?: (?:\n{1,3}(?!\W{0,4}\d).{1,1000}+){1,3}+ (?=\n{1,3}\W{0,4}(?!1\b)\d{1,3}[.)]) )?"""
)
_TIED = wording.phrases(r"\ ?(?:[=/&]|,?\ ?and\b|or\b) | .{0,40}\btied?\b")
# "B is the best", "then A last", "C (too slow)"
_PLACE = wording.phrases(rf"""(?: \ \([^()\n]{{1,80}}\)
    | (?:\ (?:is|comes|ranks|in))?(?:\ the)?
      \ (?:{_ORDINAL}|last|best|strongest)\b(?:\ place)? )?\**""")
_SEPARATOR = wording.phrases(
    r"""\s{0,9}(?:[,;]\ ?)?(?:and\s)?(?:then|followed\sby|finally|with|and)\b
    | \s{0,9}(?:[,;、→≻]|-?>{1,2}) | \ {0,4}\r?\n"""
)
_END = wording.phrases(r"""[\s\]*]{0,9}(?:$|[.!。]|</)
    | ,?\ (?:because|since|as(?!\swell)|but\snot|not|only|which|[-–—])\s""")
_BACKWARDS = wording.phrases(
    r"(?:worst|weakest|least|lowest)[\w\ ]{0,12}?(?:\sto\s|first)|ascending"
)
_AFTERTHOUGHT = wording.phrases(r"\b(?:also|too|as\swell)\b")
_ALL_BUT = wording.phrases(
    r"\s?all\s(?:of\sthem\s|\w{1,12}\s)?(?:except(?:\sfor)?|but)\s"
)
_ARE_APPROVED = (
    r"\ (?:is|are)\ (?:both\ |all\ )?(?:acceptable|approved|correct|valid)\b"
)
_APPROVING = wording.phrases(
    rf"(?P<only>only\ )?(?P<listed>[^.\n]{{1,200}}?){_ARE_APPROVED}\.?\Z"
)
_EMPTY = re.compile(r"\[\s*\]")


class Listing(Form):
    """Several options: in a line with separators, or as a numbered or bulleted list."""

    def __init__(self, options: Sequence[Choice], is_ranked: bool) -> None:
        self.option, self.is_ranked = Option(options), is_ranked

    def at(self, text: str, start: int) -> list[Choice] | None:
        if not self.is_ranked and (all_but := _ALL_BUT.match(text, start)):
            left_out, _ = self._read(text, all_but.end())
            options = self.option.labels.options
            return [o for o in options if o not in left_out] if left_out else None
        listed, end = self._read(text, start)
        if self.is_ranked:
            # One option by itself is a winner, which may stand beside the ranking.
            is_backwards = _BACKWARDS.search(text, max(start - 120, 0), end + 40)
            return None if is_backwards or len(listed) < 2 else listed
        has_more = self.option.mentioned(wording.sentence_after(text, end))
        if has_more or _AFTERTHOUGHT.search(text, end, end + 80):
            return None
        return listed or None

    def whole(self, text: str) -> list[Choice] | None:
        text = legible(text).strip()
        if _EMPTY.fullmatch(text):
            return []
        if (option := self.option.labels.exact(text)) is not None:
            return [option]
        listed, end = self._read(text, 0, with_comments=False)
        is_enough = len(listed) >= (2 if _MARKER.match(text) else 1)
        return listed if is_enough and not text[end:].strip(" \r\n].*") else None

    def unannounced(self, text: str, start: int) -> list[Choice] | None:
        """Return the vote at ``start``, if it cannot be a mere survey of the options."""
        if not self.is_ranked:
            found = _APPROVING.match(text, start)
            is_whole = found and (found["only"] or start == 0)
            return self.whole(found["listed"]) if found and is_whole else None
        listed, options = self.at(text, start), list(self.option.labels.options)
        is_reordered = listed and len(listed) == len(options) and listed != options
        return listed if is_reordered else None

    def key(self, vote: Any) -> Hashable:
        return tuple(vote) if self.is_ranked else frozenset(vote)

    def is_attempt(self, text: str, start: int, is_promised: bool) -> bool:
        if _MARKER.match(text, start):
            return is_promised
        is_winner = self.is_ranked and len(self._read(text, start)[0]) == 1
        return not is_winner and self.option.is_attempt(text, start, is_promised)

    def _read(
        self, text: str, start: int, with_comments: bool = True
    ) -> tuple[list[Choice], int]:
        """Return the options listed at ``start``, none if any is unclear, and their end."""
        if _MARKER.match(text, start):
            listed, end = self._entries(text, start, with_comments)
        else:
            listed, end = self._run(text, start)
        is_clear = None not in listed and len(set(listed)) == len(listed)
        return listed if is_clear else [], end

    def _entries(
        self, text: str, end: int, with_comments: bool
    ) -> tuple[list[Any], int]:
        places: dict[int, Choice | None] = {}
        while marker := _MARKER.match(text, end):
            place = _place(marker) or len(places) + 1
            found = self.option.anywhere.match(text, marker.end())
            if not found or place in places or _TIED.match(text, found.end()):
                return [], end
            places[place], end = self.option.meaning(found), found.end()
            if len(places) == len(self.option.labels.options):
                break
            rest = _COMMENT.match(text, end) if with_comments else found
            if not rest:
                return [], end
            end = rest.end()
        return [places.get(place) for place in range(1, len(places) + 1)], end

    def _run(self, text: str, start: int) -> tuple[list[Any], int]:
        listed: list[Choice | None] = []
        end = start
        while len(listed) <= len(self.option.labels.options):
            found = self.option.anywhere.match(text, start)
            if not found:
                break
            after = (_PLACE.match(text, found.end()) or found).end()
            separator = _SEPARATOR.match(text, after)
            if not separator and not _END.match(text, after):
                break  # the name opens a remark: "B is close"
            listed.append(self.option.meaning(found))
            end = after
            if not separator:
                break
            start = separator.end()
        return listed if _END.match(text, end) else [], end


def _place(marker: re.Match[str]) -> int:
    if marker["ordinal"]:
        return _ORDINALS.index(marker["ordinal"].lower()) + 1
    return int(marker["number"] or marker["row"] or 0)
