"""Asking in both orders, so that a judge's taste for one position decides nothing."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from protocol.frozen import FrozenDict
from protocol.messages import MAY_PASS, Argument, Call, Choice, StartVote, Vote
from protocol.results import MissingRecord

_FLIPPED = "changed its vote with the order"


class Swap:
    """Two options, and the two columns that they stand for."""

    def __init__(self, columns: Mapping[Any, str]) -> None:
        is_pair = isinstance(columns, Mapping) and len(columns) == 2
        if not is_pair or len(set(columns.values())) != 2:
            raise ValueError(
                "swap must give two options a column each, "
                'as in swap = { A = "first", B = "second" }'
            )
        self.columns = list(columns.values())
        self._names = list(map(str, columns))  # a key in TOML is text, even for 1 and 2

    def check(self, options: Sequence[Choice]) -> None:
        """Insist that a question offers both options."""
        if absent := set(self._names).difference(map(str, options)):
            raise ValueError(f"swap names {min(absent)!r}, which is not an option")

    def mirror(self, choice: Any, options: Sequence[Choice]) -> Any:
        """Return what a choice is called in the other order. A "tie" stays a "tie"."""
        if (name := str(choice)) not in self._names:
            return choice
        other = self._names[1 - self._names.index(name)]
        return next(option for option in options if str(option) == other)

    def mirror_call(
        self, call: Call, opening: StartVote, reasons: Mapping[str, str]
    ) -> Call:
        """Return a round's call as the other order, with its ``opening``, would have it.

        ``reasons`` are the judges' last in that order, since theirs in this one name the
        responses the other way round.
        """
        if call.round == 1:
            return opening

        def mirror(choice: Any) -> Any:
            return self.mirror(choice, call.options)

        tallies = {mirror(option): weight for option, weight in call.tallies.items()}
        in_order = sorted(tallies, key=lambda o: (-tallies[o], call.options.index(o)))
        return replace(
            call,
            vote_id=opening.vote_id,
            question=opening.question,
            data=opening.data,
            tallies=FrozenDict({option: tallies[option] for option in in_order}),
            tied=tuple(sorted(map(mirror, call.tied), key=call.options.index)),
            arguments=tuple(
                Argument(each.agent_id, mirror(each.vote), reasons[each.agent_id])
                for each in call.arguments
            ),
            previous=FrozenDict({n: mirror(vote) for n, vote in call.previous.items()}),
        )

    def merge(self, given: Vote, swapped: Vote, options: Sequence[Choice]) -> Vote:
        """Return a judge's one vote, from its two. It abstains if they contradict."""
        # A failure that may pass comes first, so that it is asked about again.
        merged = max(
            given, swapped, key=lambda v: (v.down, v.cause in MAY_PASS, bool(v.cause))
        )
        second = self.mirror(swapped.vote, options)
        if not merged.cause and given.vote != second:
            detail = (
                f"{_FLIPPED}. For {given.vote}: {given.reason or 'no reason'} | "
                f"Swapped, for {second} (shown as {swapped.vote}): "
                f"{swapped.reason or 'no reason'}"
            )
            merged = replace(
                given, vote=None, reason="", cause="abstained", detail=detail
            )
        usages = [vote.usage for vote in (given, swapped) if vote.usage]
        return replace(
            merged,
            vote_id=given.vote_id,
            tokens=given.tokens + swapped.tokens,
            usage=sum(usages[1:], usages[0]) if usages else None,
        )


def is_flip(missing: MissingRecord) -> bool:
    """Say whether a judge abstained because its two votes contradicted each other."""
    return missing["cause"] == "abstained" and missing["detail"].startswith(_FLIPPED)
