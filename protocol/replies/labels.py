"""The ways in which a reply may name an option."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any

from protocol.equality import same_answer
from protocol.messages import Choice
from protocol.replies.cues import COMPARISON

_DRESSING = " \t\r\n*_`\"'“”‘’«»「」$()[]{}（）【】<>.。!！:："
_NOUN = (
    r"(?:the )?(?:option|choice|answer|output|response|assistant|model|candidate|选项)"
)
_OPEN = r"(?:[\s*_`\"'“‘«「$(\[{（【✅❌]|\\(?:text(?:bf)?|math(?:rm|bf)|boxed)\{|\\[(\[]){0,12}"
_CLOSE = r"(?:[*_`\"'”’»」$)\]}）】]|\\[)\]]){0,6}"
# A label counts only where its clause ends: "the answer is no longer clear" has none.
_CLAUSE_END = (
    r"(?:(?![.,]\d)(?=[ \t]{0,4}(?:$|[\r\n.,;:!。，；：！(（<–—]|-\s)"
    r"| (?:because|since|as|which|given|over|due|for)\b)|(?<=[)*\]}])(?= ))"
)
_OPENING_END = (
    r"(?:$|[.,!。，！]|: | [-–—] |(?<=\b\w\))(?<!\(\w\)) |(?<=^\(\w\)) (?![a-z]))"
)
_BESIDE = re.compile(r"\s{0,3}(?:,? ?(?:or|and|или)\b|[,/、或&?])", re.I)
_REST_OF_BOLD = re.compile(r"[.:]? [^*]+\*\*\.?")
_NUMBERED = re.compile(r"\(?([A-Za-z]|\d{1,2})(?:[).:：、] ?| ?- ?)(\D.*)", re.DOTALL)


class Labels:
    """Finds options in text, by their full names or by parts that only one has.

    "B-Revise" is also "B" and "Revise"; beside "Output (b)", "Output (a)" is also "a".
    """

    def __init__(self, options: Sequence[Choice]) -> None:
        names = [str(option).strip() for option in options]
        self._exact = dict(zip(names, options))
        one_stem = len({name.rpartition(" ")[0] for name in names}) == 1
        parts: list[tuple[str, Choice]] = []
        for name, option in self._exact.items():
            if numbered := _NUMBERED.fullmatch(name):
                parts += [(part.strip(), option) for part in numbered.groups()]
            elif one_stem and len(last := name.split(" ")[-1].strip("()")) == 1:
                parts.append((last, option))
            elif name.lower() in ("approve", "accept", "reject", "pass", "fail"):
                parts.append((f"{name.lower().removesuffix('e')}ed", option))
        self._loose = _unique(parts) | _unique(list(self._exact.items()))
        spellings = sorted({*names, *dict(parts)} - {""}, key=len, reverse=True)
        label = "|".join(map(re.escape, spellings)) or "(?!)"
        is_scale = len(names) > 2 and all(map(str.isdecimal, names))
        top = max(names, key=same_answer) if is_scale else "(?!)"
        self._pattern = (
            rf"{_OPEN}(?:{_NOUN} ?{_OPEN})??(?P<label>{label})"
            rf"(?: ?(?:/|out of|из) ?{top}|[分项])?+{_CLOSE}"
        )

    # Compiled on first use: with new options for each question, most are never needed.
    @cached_property
    def _anywhere(self) -> re.Pattern[str]:
        return re.compile(self._pattern, re.I)

    @cached_property
    def _in_clause(self) -> re.Pattern[str]:
        return re.compile(self._pattern + _CLAUSE_END, re.I)

    @cached_property
    def _opening(self) -> re.Pattern[str]:
        return re.compile(self._pattern + _OPENING_END, re.I)

    @cached_property
    def _ending(self) -> re.Pattern[str]:
        return re.compile(rf"(?<![a-z0-9]){self._pattern}$", re.I)

    def named(self, found: re.Match[str]) -> Choice | None:
        """Return the option that a match names."""
        return self._lookup(found["label"])

    def whole(self, text: str) -> Choice | None:
        """Return the option that ``text`` is, apart from case, markup and punctuation."""
        text = text.strip()
        for name in (text, text.strip(_DRESSING)):
            if (option := self._lookup(name)) is not None:
                return option
        found = None if text.startswith('{"') else self._in_clause.match(text)
        if found and not text[found.end() :].strip(_DRESSING):
            return self.named(found)
        return None

    def in_field(self, text: str) -> Choice | None:
        """Read a field that should hold just an option, or a comparison such as A>>B."""
        tight = text.replace(" ", "")
        pair = COMPARISON.fullmatch(tight)
        names = [text]
        if pair:
            better = {">": pair[1], "<": pair[3], "=": "tie"}[pair[2][0]]
            names += [tight, tight.replace(">>", ">"), better]
        for name in names:
            if (option := self.whole(name)) is not None:
                return option
        return None if pair else self.at(text, 0)

    def at(self, text: str, start: int) -> Choice | None:
        """Return the option named at ``start``, unless another is offered beside it."""
        found = self._in_clause.match(text, start)
        if not found:
            return None
        beside = _BESIDE.match(text, found.end())
        other = beside and self._in_clause.match(text, beside.end())
        if other and self.named(other) != self.named(found):
            return None
        return self.named(found)

    def hedged(self, text: str, start: int) -> bool:
        """Say whether an option at ``start`` is followed by "or", "and" or the like."""
        found = self._anywhere.match(text, start)
        return bool(found and _BESIDE.match(text, found.end()))

    def named_in(self, text: str) -> set[Choice | None]:
        """Return every option that ends a clause in ``text``."""
        found = self._in_clause.finditer(text)
        return {
            self.named(f)
            for f in found
            if not text[max(f.start("label") - 1, 0) : f.start("label")].isalnum()
        }

    def before(self, text: str, end: int) -> re.Match[str] | None:
        """Find the option that is named just before ``end``."""
        return self._ending.search(text, max(end - 80, 0), end)

    def opening(self, line: str) -> Choice | None:
        """Return the option that opens a line as a sentence of its own: "No, it..."."""
        return self.at(line, 0) if self._opening.match(line) else None

    def closing(self, sentence: str, start: int) -> Choice | None:
        """Return the option with which a sentence closes, from ``start`` on.

        A bare letter or number may be any quantity, so it does not count.
        """
        found = self._in_clause.match(sentence, start)
        if not found or found[0] == found["label"] and not found[0][1:].isalpha():
            return None
        rest = sentence[found.end() : found.end() + 200]
        # "**B. Low iron**." is one bold label, with the option's text.
        is_bold = found[0].count("**") == 1 and _REST_OF_BOLD.fullmatch(rest)
        ends = rest in (".", "!") or rest.startswith(" because ") or is_bold
        closes_a_quote = found[0].count('"') == 1
        return self.named(found) if ends and not closes_a_quote else None

    def _lookup(self, name: str) -> Choice | None:
        return self._exact.get(name, self._loose.get(same_answer(name)))


def _unique(names: list[tuple[str, Choice]]) -> dict[Any, Choice]:
    keys = [same_answer(name) for name, _ in names]
    uses = Counter(keys)
    return {key: option for key, (_, option) in zip(keys, names) if uses[key] == 1}


@lru_cache(maxsize=256, typed=True)
def labels_for(*options: Choice) -> Labels:
    """Return the labels of these options, built once."""
    return Labels(options)
