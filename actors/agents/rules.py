"""Agents that follow simple rules."""

from abc import abstractmethod
from collections import OrderedDict
from collections.abc import Sequence, Set
from typing import Any
from zlib import crc32

from actors.agents.base import Ballot, RuleAgent
from actors.text import show_count
from protocol.arithmetic import Weight, check_count, check_number
from protocol.messages import LIST_BALLOTS, Call, Choice, Ending

_MAX_VOTES_REMEMBERED = 10_000  # an ending can be lost, like any other message
_SEVERAL = (list, tuple, set, frozenset)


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


class StaticAgent(_Opinionated):
    """Never changes its mind."""

    sees_data = sees_last_round = False

    def choose(self, call: Call) -> Any:
        opinion = self.initial_opinion
        return Ballot(opinion, self.reason) if self.reason else opinion


class RememberingAgent(_Opinionated):
    """Reconsiders its last answer in each round, even if that answer never arrived."""

    sees_data = False

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        # By round, since a call may come twice or late. Shallow copies share this, so
        # the key has the agent's id as well as the vote's.
        self._answers: OrderedDict[tuple[str, str], dict[int, Any]] = OrderedDict()

    @abstractmethod
    def reconsider(self, call: Call, held: Any) -> Any:
        """Return what to vote for now, or a ``Ballot``, having last said ``held``."""

    def choose(self, call: Call) -> Any:
        # The count comes first: a journal replays rounds without asking the agent.
        if (held := call.previous.get(self.agent_id)) is None:
            held = self._recall(call) if self._answers else self.initial_opinion
        answer = self.reconsider(call, held)
        if call.round > 1 and (answer != self.initial_opinion or self._answers):
            self._remember(call, answer)
        if self.reason and _listed(answer) == _listed(self.initial_opinion):
            return Ballot(answer, self.reason)
        return answer

    def forget(self, vote_id: str) -> None:
        """Drop what it said in a vote that is over."""
        self._answers.pop((vote_id, self.agent_id), None)

    def on_ending(self, ending: Ending) -> None:
        if self._answers:
            self.forget(ending.vote_id)

    def _remember(self, call: Call, answer: Any) -> None:
        said = self._answers.setdefault((call.vote_id, self.agent_id), {})
        said[call.round] = answer.choice if isinstance(answer, Ballot) else answer
        if len(self._answers) > _MAX_VOTES_REMEMBERED:
            self._answers.popitem(last=False)

    def _recall(self, call: Call) -> Any:
        said = self._answers.get((call.vote_id, self.agent_id), {})
        earlier = [number for number in said if number < call.round]
        return said[max(earlier)] if earlier else self.initial_opinion


class RankedAgent(RememberingAgent):
    """Votes for its best option, but leaves a hopeless one for a leader it prefers.

    The leaders are the two heaviest options of the last round and any level with them.
    On a ranking ballot it gives all its ``preferences``. On an approval ballot it
    approves them, but for the last if they cover every option.
    """

    def __init__(
        self,
        agent_id: str,
        weight: Weight,
        preferences: Sequence[Choice],
        **settings: Any,
    ) -> None:
        if isinstance(preferences, (str, Set)) or len(preferences) == 0:
            raise ValueError(f"the preferences of agent {agent_id!r} must list options")
        if any(isinstance(place, _SEVERAL) for place in preferences):
            raise ValueError(
                f"the preferences of agent {agent_id!r} must have one option in each "
                "place: a ballot cannot hold tied ranks, but it may leave options out"
            )
        super().__init__(agent_id, weight, preferences[0], **settings)
        self.preferences = tuple(preferences)

    def reconsider(self, call: Call, held: Any) -> Any:
        options, tallies = call.options, call.tallies
        liked = [o for o in self.preferences if o in options or not options]
        if call.ballot == "approval" and 1 < len(liked) == len(options):
            liked.pop()
        if call.ballot in LIST_BALLOTS:
            return Ballot(liked, self.reason)
        if len(tallies) > 1:
            second = sorted(tallies.values())[-2]
            for option in liked:
                if option in call.tied or tallies.get(option, -1) >= second:
                    return option
        return held if held in liked else next(iter(liked), None)


class FollowerAgent(RememberingAgent):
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

    def reconsider(self, call: Call, held: Any) -> Any:
        if call.tied or not call.tallies:
            return held
        if (leader := next(iter(call.tallies))) == held:
            return held
        key = f"{self.seed} {call.round} {self.agent_id!a}{call.question!a}"
        # A CRC is linear; squaring and scaling it makes agents' draws independent.
        crc = crc32(key.encode())
        draw = crc * crc * 0x9E3779B97F4A7C15 % 2**64 / 2**64
        return _moved_to(leader, held, call) if draw < self.probability else held


class PersuadableAgent(RememberingAgent):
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

    def reconsider(self, call: Call, held: Any) -> Any:
        backed = [option for option in _listed(held) if option in call.tied]
        if call.ballot == "ranking":
            del backed[1:]
        if others := [option for option in call.tied if option not in backed]:
            heard = call.argument_counts
            best = max(others, key=lambda option: heard.get(option, 0))
            if (count := heard.get(best, 0)) >= self.persuaded_by:
                reason = f"persuaded by {show_count(count, 'argument')}"
                return Ballot(_moved_to(best, held, call), reason)
        return held


def _listed(vote: Any) -> tuple[Any, ...]:
    if isinstance(vote, (set, frozenset)):  # whose order differs between processes
        return tuple(sorted(vote, key=repr))
    return tuple(vote) if isinstance(vote, _SEVERAL) else (vote,)


def _moved_to(option: Choice, held: Any, call: Call) -> Any:
    """Return a vote for ``option``. On a list, it goes before what was held."""
    if call.ballot not in LIST_BALLOTS:
        return option
    return [option, *(other for other in _listed(held) if other not in (option, None))]
