"""What a numeric vote looks like: a rating, or a quantity."""

import re
from collections.abc import Sequence

from protocol.equality import NUMBER, to_number
from protocol.messages import Choice, Scale
from protocol.replies import wording
from protocol.replies.forms import CLOSE, NUMERAL, Named
from protocol.replies.labels import Labels

_WORDS = "zero one two three four five six seven eight nine ten".split()
_NO_UNIT = r"""or | and | to | if | unless | because | since | as | at | in | of | for | on | is
    | plus | minus | times | over | squared | cubed | point | percent | pi | [kmbx]\b | bn
    | hundred | thousand | [a-z]+illion | dozen | half | thirds? | quarters? | less | more"""
# "a solid 8 out of 10", "7 on a scale of 1 to 10", "45 km/h", "(5 + 3) / 2 = 4"
_NUMBER = rf"""(?:(?<=[ *])[\d(][\d(). *×]{{0,20}}+\+[\d().+*/× -]{{1,60}}+=\ ?)?
    (?:an?\s)? (?:(?:solid|strong|weak|about|around|approximately)\s)? \*{{0,2}}+
    (?<!\d)(?<!\d[,.]) (?P<name>(?>{NUMBER.pattern})|(?:{"|".join(_WORDS)})\b) (?P<percent>%)?+
    (?: {CLOSE}(?:\ points?|\ stars?)? \ ?\(?(?P<out_of>/|out\ of|of|из|sur|von|de)\ ?
        (?P<top>\d{{1,4}}(?:\.0)?|five|ten) )?+
    (?: \ points? | \ stars? | \ ?分 )?+
    (?: {CLOSE}\ on\ (?:a|the)\ (?:scale\ \w+\ )?[\w-]{{1,9}}(?:\ to\ \d+)?(?:\ scale)? )?+
    (?P<unit> (?<=\d)\ (?!(?:{_NO_UNIT})s?\b)[a-z]{{1,15}}+(?:/[a-z]{{1,5}}|[²³])?+ )??"""
_DECLARED_TOP = wording.phrases(
    r"""(?:scale\s(?:of|from)\s|\()\d\ ?(?:-|–|to)\ ?(\d{1,4})\b
    | \b\d\ ?(?:-|–|to)\ ?(\d{1,4})\sscale | \b(\d{1,4})-point\sscale | \(out\sof\s(\d{1,4})\)"""
)
_OF_RATING = wording.phrases(r"\b(?:scor|rat[ei]|grad|giv|total|overall|mark)")
_OF_QUANTITY = wording.phrases(r"\b(?:answer|estimate|boxed|probability)\b")


class Number(Named):
    """A number: any, or one on a scale, or one of the options."""

    def __init__(self, options: Sequence[Choice], scale: Scale | None) -> None:
        super().__init__(_NUMBER, Labels(options))
        numbers = [to_number(option) for option in options]
        self.scale = scale or ((min(numbers), max(numbers)) if options else None)

    def meaning(self, found: re.Match[str]) -> Choice | None:
        try:
            number = _value(found["name"])
        except ValueError:  # too large
            return None
        if self.scale is None:
            return number if _stands_alone(number, found) else None
        if not _is_on_scale(number, found, *self.scale):
            return None
        if not self.labels.options:
            return number
        option = self.labels.named(found["name"])
        return self.labels.named(str(number)) if option is None else option

    def is_attempt(self, text: str, start: int, is_promised: bool) -> bool:
        # A verdict in words may stand beside a score.
        is_number = bool(NUMERAL.match(text, start))
        return is_number or super().is_attempt(text, start, is_promised=False)


def _value(name: str) -> int | float:
    word = name.lower()
    return _WORDS.index(word) if word in _WORDS else to_number(name)


def _is_on_scale(number: float, found: re.Match[str], low: float, high: float) -> bool:
    """Say whether a number is in the range, and its sentence names no other scale."""
    text, start = found.string, found.start("name")
    lead = wording.sentence_before(text, start)
    sentence = lead + wording.sentence_after(text, start)
    tops = ["".join(top) for top in _DECLARED_TOP.findall(sentence)]
    tops += filter(None, [found["top"], found["percent"] and "100"])
    is_same_scale = all(_value(top) == high for top in tops)
    return low <= number <= high and is_same_scale and not found["unit"]


def _stands_alone(number: float, found: re.Match[str]) -> bool:
    """Say whether a number is the vote, with no scale to tell 3/5 from three fifths."""
    lead = wording.sentence_before(found.string, found.start("name"))
    is_rating = bool(_OF_RATING.search(lead))
    is_quantity = not is_rating and bool(_OF_QUANTITY.search(lead))
    if found["percent"]:
        return False
    if found["top"]:
        top = _value(found["top"])
        is_usual = not is_quantity and top in (5, 10, 100)
        return number <= top and (is_rating or is_usual or found["out_of"] != "/")
    return not found["unit"] or is_quantity or lead.endswith("**") and not is_rating
