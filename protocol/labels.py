"""The ways in which a reply may name an option."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from protocol.answers import same_answer
from protocol.messages import Choice

_DRESSING = " \t\r\n*_`\"'“”‘’«»「」$()[]{}（）【】<>.。!！:："
_NOUN = (
    r"(?:the )?(?:option|choice|answer|output|response|assistant|model|candidate|选项)"
)
_OPEN = r"(?:[\s*_`\"'“‘«「$(\[{（【]|\\(?:text(?:bf)?|math(?:rm|bf)|boxed)\{|\\[(\[]){0,12}"
_CLOSE = r"(?:[*_`\"'”’»」$)\]}）】]|\\[)\]]){0,6}"
# A label counts only where its clause ends: "the answer is no longer clear" has none.
_CLAUSE_END = (
    r"(?![.,]\d)(?=[ \t]{0,4}(?:$|[\r\n.,;:!。，；：！(（<–—]|-\s)"
    r"| (?:because|since|as|which|given|over|due|for)\b)"
)
_NUMBERED = re.compile(r"\(?([A-Za-z]|\d{1,2})(?:[).:：、] ?| ?- ?)(\D.*)", re.DOTALL)


class Labels:
    """Finds options in text, by their full names or by parts that only one has.

    "B-Revise" is also "B" and "Revise"; beside "Output (b)", "Output (a)" is also "a".
    """

    def __init__(self, options: Sequence[Choice]) -> None:
        names = [str(option).strip() for option in options]
        self._exact = dict(zip(names, options))
        stems = {name.rpartition(" ")[0] for name in names}
        parts: list[tuple[str, Choice]] = []
        for name, option in self._exact.items():
            if numbered := _NUMBERED.fullmatch(name):
                parts += [(part.strip(), option) for part in numbered.groups()]
            elif len(stems) == 1 and len(last := name.split(" ")[-1].strip("()")) == 1:
                parts.append((last, option))
        self._loose = _unique(parts) | _unique(list(self._exact.items()))
        spellings = sorted({*names, *dict(parts)} - {""}, key=len, reverse=True)
        either = "|".join(map(re.escape, spellings)) or "(?!)"
        self.pattern = (
            rf"{_OPEN}(?:{_NOUN} ?{_OPEN})??(?P<label>{either})(?P<close>{_CLOSE})"
        )
        self._at = re.compile(
            rf"{self.pattern}(?:{_CLAUSE_END}|(?<=[)*\]}}])(?= ))", re.I
        )
        self._opening = re.compile(
            rf"{self.pattern}(?:$|[\r\n.,!。，！]|: | [-–—] |(?<=\w\)) )", re.I
        )
        self._also = re.compile(r"\s{0,3}(?:,? (?:or|and|или)\b|[,/、或&])", re.I)

    def whole(self, text: str) -> Choice | None:
        """Return the option that ``text`` is, apart from case, markup and punctuation."""
        for name in (text.strip(), text.strip(_DRESSING)):
            if (
                option := self._exact.get(name, self._loose.get(same_answer(name)))
            ) is not None:
                return option
        found = self._at.match(text := text.strip())
        if found and not text[found.end() :].strip(_DRESSING):
            return self.named(found)
        return None

    def named(self, found: re.Match[str]) -> Choice | None:
        """Return the option for a match of ``pattern``."""
        return self._exact.get(
            found["label"], self._loose.get(same_answer(found["label"]))
        )

    def opening(self, text: str) -> Choice | None:
        """Return the option that opens ``text`` as a sentence of its own: "No, it..."."""
        return self.at(text, 0) if self._opening.match(text) else None

    def at(self, text: str, start: int) -> Choice | None:
        """Return the option named at ``start``, unless another is offered beside it."""
        found = self._at.match(text, start)
        if not found:
            return None
        option = self.named(found)
        if also := self._also.match(text, found.end()):
            other = self._at.match(text, also.end())
            if other and self.named(other) != option:
                return None
        return option


def _unique(names: list[tuple[str, Choice]]) -> dict[Any, Choice]:
    keys = [same_answer(name) for name, _ in names]
    uses = Counter(keys)
    return {key: option for key, (_, option) in zip(keys, names) if uses[key] == 1}


@lru_cache(maxsize=256, typed=True)
def labels_for(*options: Choice) -> Labels:
    """Return the labels of these options, compiled once."""
    return Labels(options)
