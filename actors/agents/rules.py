"""Agents that follow simple rules. They keep no state, so votes cannot mix in them."""

from collections import Counter
from collections.abc import Sequence
from typing import Any
from zlib import crc32

from actors.agents.base import Ballot, RuleAgent
from protocol.arithmetic import Weight, check_count, check_number
from protocol.messages import LIST_BALLOTS, Argument, Call, Choice


class _Opinionated(RuleAgent):  # pylint: disable=abstract-method
    """Gives its ``reason`` whenever it votes for its first opinion."""

    def __init__(
        self,
        agent_id: str,
        weight: Weight,
        initial_opinion: Any,
        *,
        reason: str = "",
        **settings: Any,
    ) -> None:
        super().__init__(agent_id, weight, initial_opinion, **settings)
        self.reason = reason

    def _ballot(self, choice: Any) -> Any:
        if self.reason and choice == self.initial_opinion:
            return Ballot(choice, self.reason)
        return choice


class StaticAgent(_Opinionated):
    """Never changes its mind."""

    def choose(self, call: Call) -> Any:
        opinion = self.initial_opinion
        return Ballot(opinion, self.reason) if self.reason else opinion


class RankedAgent(_Opinionated):
    """Votes for its best option, but leaves a hopeless one for a leader it prefers.

    The leaders are the two heaviest options of the last round and any level with
    them. On a ranked or approval ballot it gives all its ``preferences``.
    """

    def __init__(
        self,
        agent_id: str,
        weight: Weight,
        preferences: Sequence[Choice],
        **settings: Any,
    ) -> None:
        if isinstance(preferences, str) or not preferences:
            raise ValueError(f"the preferences of agent {agent_id!r} must list options")
        super().__init__(agent_id, weight, preferences[0], **settings)
        self.preferences = tuple(preferences)

    def choose(self, call: Call) -> Any:
        options, tallies = call.options, call.tallies
        liked = [o for o in self.preferences if o in options or not options]
        if call.ballot in LIST_BALLOTS:
            return Ballot(liked, self.reason)
        if len(tallies) > 1:
            second = sorted(tallies.values())[-2]
            for option in liked:
                if option in call.tied or tallies.get(option, -1) >= second:
                    return self._ballot(option)
        return self._ballot(liked[0] if liked else None)


class FollowerAgent(_Opinionated):
    """In each later round, joins a sole leader with the given ``probability``.

    The draw depends on the seed, the agent, the question and the round alone, so a
    vote repeats exactly, however many others run beside it.
    """

    def __init__(
        self,
        agent_id: str,
        weight: Weight,
        initial_opinion: Any,
        probability: float = 0.5,
        seed: int = 0,
        **settings: Any,
    ) -> None:
        super().__init__(agent_id, weight, initial_opinion, **settings)
        if not 0 <= check_number(probability, "probability") <= 1:
            raise ValueError(
                f"the probability of agent {agent_id!r} must be from 0 to 1"
            )
        self.probability, self.seed = probability, seed

    def choose(self, call: Call) -> Any:
        held = call.previous.get(self.agent_id, self.initial_opinion)
        if (
            call.tallies
            and not call.tied
            and (leader := next(iter(call.tallies))) != held
        ):
            key = f"{self.seed} {call.round} {self.agent_id!a}{call.question!a}"
            # A CRC is linear; squaring and scaling it makes agents' draws independent.
            crc = crc32(key.encode())
            draw = crc * crc * 0x9E3779B97F4A7C15 % 2**64 / 2**64
            held = leader if draw < self.probability else held
        return self._ballot(held) if self.reason else held


class PersuadableAgent(_Opinionated):
    """Moves to the tied option that the other side has given most arguments for.

    It takes at least ``persuaded_by`` arguments.
    """

    def __init__(
        self,
        agent_id: str,
        weight: Weight,
        initial_opinion: Any,
        persuaded_by: int = 1,
        **settings: Any,
    ) -> None:
        super().__init__(agent_id, weight, initial_opinion, **settings)
        self.persuaded_by = check_count(persuaded_by, f"persuaded_by of {agent_id!r}")

    def choose(self, call: Call) -> Any:
        held = call.previous.get(self.agent_id, self.initial_opinion)
        heard = _count_arguments(call.arguments)
        if others := [option for option in call.tied if option != held]:
            best = max(others, key=heard.__getitem__)
            if (count := heard[best]) >= self.persuaded_by:
                return Ballot(best, f"persuaded by {count} argument{'s' * (count > 1)}")
        return self._ballot(held)


_last_counted: list[tuple[object, Counter[Choice]]] = [((), Counter())]


def _count_arguments(arguments: tuple[Argument, ...]) -> Counter[Choice]:
    """Count once for a round, where each agent's doing so would be quadratic."""
    counted, counts = _last_counted[0]
    if counted is not arguments:
        counts = Counter(argument.vote for argument in arguments)
        _last_counted[0] = arguments, counts
    return counts
