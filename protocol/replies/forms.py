"""What a vote looks like where one is expected, and above all, an option."""

import re
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any

from protocol.equality import legible, unwrapped
from protocol.messages import Choice
from protocol.replies import wording
from protocol.replies.labels import Labels
from protocol.replies.loose_json import text_of

_OPEN = r"""(?: [\s*_`"'“‘«「$(\[{【~≈✅❌✔✓⭐★☆\ufe0f] | \\[(\[$]
    | \\(?:text(?:bf)?|math(?:rm|bf)|boxed)\ ?\{ ){0,16}"""
CLOSE = r"""(?: [*_`"'”»」$)\]}】] | \\[)\]] ){0,8}"""
_NOUN = r"""(?:the\s)?(?:option|choice|answer|output|response|assistant|model|candidate
    |summary|solution|letter|选项|回答|la|opción)"""
# A vote counts only where its clause ends: "the answer is no longer clear" has none.
_CLAUSE_END = rf"""(?![.,:–]\d|'\w) (?:
      (?=[\ \t]{{0,4}}+(?: $ | [^\w\s+=*/^%\#×&$\\-] | (?:-|(?<=\ )\#|//)\s | 입니다 | です ))
    | (?=\s(?:because|since|as(?!\swell)|which|given|over|due|here|overall|instead|based)\b)
    | (?<=[)*\]}}])(?=\ ) | (?=\ {wording.WHOLE}(?:\.|$)) )"""
_HEDGE = wording.phrases(
    rf"""\? | [^\w\n]{{0,3}}(?:→|->) | \ [-+]\ [\d.]{{1,4}}\ =  # a sum
    | \ \(\w{{1,20}}\),\ \d{{1,3}}\ \(  # one part of several
    | [\ ,(*–—-]{{0,4}}(?:but\s)?(?:only\s)?
      (?: or | if | {wording.PROVISO} | provided | depending | pending | subject\sto
        | maybe | perhaps | possibly | ou | oder | или )\b | \ ?或"""
)
_BESIDE = wording.phrases(r"\ {0,3}(?:,?\ ?(?:and|to|vs\.?)\b|[,/、&|和~–-])")
_DECLINING = wording.phrases(
    rf"""{_OPEN}(?: none | neither | either | both | unclear | unknown
    | undecided | inconclusive | n/a | (?:a\s)?tie | between | cannot | unable )\b"""
)
_DECORATION = re.compile(
    r"\A[<# ]+|[>.!。 \u2600-\u27bf\ufe0f\U0001f300-\U0001faff]{1,9}\Z"
)
_CUT_OFF = wording.phrases(rf"{_OPEN}\Z")
_SET_AGAINST = wording.phrases(
    r"\b(?:not|than|over|unlike|of|confidence:)[\s*(]+(?:option\s|response\s|assistant\s)?\Z"
)
_COMPARISON = re.compile(
    r"[\s*\[\\]{0,6}(\w{1,20}) ?(>>?|<<?|=) ?(\w{1,20})(?= ?(?:[\]\\.*]|$))"
)
_LETTER_A = r"""(?!(?-i:a)\ [\w("*])a"""  # and not the article
_LETTER = wording.phrases(rf"{_OPEN}(?-i:[A-Z]){CLOSE}{_CLAUSE_END}")
NUMERAL = wording.phrases(rf"{_OPEN}[-+.]?\d")


class Form:
    """Reads the votes of one kind of ballot. Each method gives None for no vote."""

    def at(self, text: str, start: int) -> Any:
        """Return the vote that begins at ``start``."""
        raise NotImplementedError

    def whole(self, text: str) -> Any:
        """Return the vote that ``text`` is, apart from markup and punctuation."""
        raise NotImplementedError

    def in_field(self, value: str) -> Any:
        """Return the vote in a JSON value."""
        text = text_of(value)
        vote = self.whole(text)
        return self.at(legible(text), 0) if vote is None else vote

    def flagged(self, name: str, value: str) -> Any:  # pylint: disable=unused-argument
        """Return the vote in a field that is named for it, as in "Safe: no"."""
        return None

    def is_attempt(self, text: str, start: int, is_promised: bool) -> bool:
        """Say whether what is no vote, at ``start``, is still given in place of one.

        ``is_promised`` is true after words such as "Verdict:".
        """
        is_cut_off = start > 0 and _CUT_OFF.match(text, start)
        return is_promised or bool(is_cut_off or _DECLINING.match(text, start))

    def key(self, vote: Any) -> Hashable:
        """Return what two statements must share to agree."""
        return repr(vote)

    def mentioned(self, text: str) -> set[Hashable]:  # pylint: disable=unused-argument
        """Return the key of every vote that ends a clause in ``text``."""
        return set()


class Named(Form):
    """A vote that is one name, which a pattern finds."""

    def __init__(self, name: str, labels: Labels) -> None:
        self.labels = labels
        self.pattern = rf"{_OPEN}?(?:{_NOUN}\ ?{_OPEN}?)??{name}{CLOSE}"

    # Compiled on first use: with new options for each question, most are never needed.
    @cached_property
    def anywhere(self) -> re.Pattern[str]:
        """Matches a name with its markup."""
        return wording.phrases(self.pattern + r"(?![a-z0-9])")

    @cached_property
    def in_clause(self) -> re.Pattern[str]:
        """Matches a name that ends its clause."""
        return wording.phrases(self.pattern + _CLAUSE_END)

    @cached_property
    def ending(self) -> re.Pattern[str]:
        """Matches a name that ends the text."""
        return wording.phrases(rf"(?<![a-z0-9]){self.pattern}\Z")

    def meaning(self, found: re.Match[str]) -> Any:
        """Return the vote that one of the patterns found."""
        raise NotImplementedError

    def at(self, text: str, start: int) -> Any:
        found = self.in_clause.match(text, start)
        if not found or _HEDGE.match(text, found.end()):
            return None
        beside = _BESIDE.match(text, found.end())
        other = beside and self.in_clause.match(text, beside.end())
        if other and self.meaning(other) != self.meaning(found):
            return None
        return self.meaning(found)

    def whole(self, text: str) -> Any:
        found = self.anywhere.fullmatch(_DECORATION.sub("", unwrapped(text)))
        return self.meaning(found) if found else None

    def is_attempt(self, text: str, start: int, is_promised: bool) -> bool:
        found = self.anywhere.match(text, start)
        if found and any(p.match(text, found.end()) for p in (_HEDGE, _BESIDE)):
            return True
        return super().is_attempt(text, start, is_promised)

    def mentioned(self, text: str) -> set[Hashable]:
        keys = set()
        for found in self.in_clause.finditer(text):
            name = found.start("name")
            before = text[max(name - 20, 0) : name]
            in_a_word = text[max(name - 1, 0) : name].isalnum()
            if not in_a_word and not _SET_AGAINST.search(before):
                keys.add(self.key(self.meaning(found)))
        return keys - {self.key(None)}


class Option(Named):
    """One of the options."""

    def __init__(self, options: Sequence[Choice]) -> None:
        labels = Labels(options)
        names = [
            _LETTER_A if n.lower() == "a" else re.escape(n) for n in labels.spellings
        ]
        super().__init__(rf"(?P<name>{'|'.join(names) or '(?!)'})(?:选?项)?", labels)

    def meaning(self, found: re.Match[str]) -> Choice | None:
        return self.labels.named(found["name"])

    def at(self, text: str, start: int) -> Any:
        pair = _COMPARISON.match(text, start)
        return self._compared(pair) if pair else super().at(text, start)

    def whole(self, text: str) -> Any:
        option = self.labels.named(text.strip())
        return super().whole(text) if option is None else option

    def in_field(self, value: str) -> Any:
        if (truth := text_of(value).lower()) in ("true", "false"):
            return self.labels.for_boolean(truth)
        return None if value == "null" else super().in_field(value)

    def flagged(self, name: str, value: str) -> Any:
        named = self.labels.named(name.removeprefix("is "))
        others = [option for option in self.labels.options if option != named]
        truth = value.strip(' ."').lower()
        if named is not None and truth in ("false", "no") and len(others) == 1:
            return others[0]
        return named if truth in ("true", "yes") else None

    def is_attempt(self, text: str, start: int, is_promised: bool) -> bool:
        # A score may stand beside a verdict.
        is_promised = is_promised and not NUMERAL.match(text, start)
        is_lettered = any(len(name) == 1 for name in self.labels.spellings)
        if is_lettered and _LETTER.match(text, start):
            return True
        return super().is_attempt(text, start, is_promised)

    def _compared(self, pair: re.Match[str]) -> Choice | None:
        """Read A>>B as that option, or else as A>B, or else as A."""
        left, sign, right = pair.groups()
        better = {">": left, "<": right, "=": "tie"}[sign[0]]
        names = (left + sign + right, left + sign[0] + right, better)
        named = map(self.labels.named, names)
        return next((option for option in named if option is not None), None)
