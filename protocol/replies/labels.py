"""The ways in which a reply may spell an option."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence

from protocol.equality import legible, same_answer
from protocol.messages import Choice

_NUMBERED = re.compile(r"\(?([A-Za-z]|\d{1,2})(?:[).:：、] ?| ?- ?)(\D.*)", re.DOTALL)
_INFLECTIONS = {
    "approve": ("approved", "approving", "approval"),
    "accept": ("accepted", "accepting", "acceptance"),
    "reject": ("rejected", "rejecting", "rejection"),
    "pass": ("passed", "passes"),
    "fail": ("failed", "fails"),
    "tie": ("a tie", "tied", "a draw"),
}
_TRUTHS = {"true": ("true", "yes"), "false": ("false", "no")}


class Labels:
    """Knows options by their full names, and by parts that only one of them has.

    "B-Revise" is also "B" and "Revise"; beside "Output (b)", "Output (a)" is also "a".
    """

    def __init__(self, options: Sequence[Choice]) -> None:
        self.options = options
        names = [(str(option).strip(), option) for option in options]
        one_stem = len({name.rpartition(" ")[0] for name, _ in names}) == 1
        parts = [(p, option) for name, option in names for p in _parts(name, one_stem)]
        self._exact = {legible(name): option for name, option in names} | dict(names)
        self._caseless = _unique([(name.casefold(), option) for name, option in names])
        self._loose = {
            key: option
            for spelt in (parts, names)
            for key, option in _unique([(same_answer(n), o) for n, o in spelt]).items()
        }
        spellings = {legible(name) for name, _ in names + parts} - {""}
        self.spellings = sorted(spellings, key=lambda name: (-len(name), name))

    def exact(self, name: str) -> Choice | None:
        """Return the option that is spelt just so."""
        return self._exact.get(name)

    def named(self, name: str) -> Choice | None:
        """Return the option that ``name`` spells. The closest spelling comes first."""
        option = self._exact.get(name, self._caseless.get(name.casefold()))
        return self._loose.get(same_answer(name)) if option is None else option

    def for_boolean(self, truth: str) -> Choice | None:
        """Return the option that JSON's "true" or "false" stands for."""
        named = map(self.named, _TRUTHS[truth])
        return next((option for option in named if option is not None), None)


def _parts(name: str, one_stem: bool) -> Sequence[str]:
    if numbered := _NUMBERED.fullmatch(name):
        return [part.strip() for part in numbered.groups()]
    if one_stem and len(last := name.split(" ")[-1].strip("()")) == 1:
        return [last]
    if "_" in name.strip("_"):
        return [name.replace("_", " ")]
    return _INFLECTIONS.get(name.lower(), ())


def _unique(keyed: Sequence[tuple[Hashable, Choice]]) -> dict[Hashable, Choice]:
    uses = Counter(key for key, _ in keyed)
    return {key: option for key, option in keyed if uses[key] == 1}
