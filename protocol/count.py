"""One round once it is closed: its tallies, its supporters and its record."""

from collections.abc import Iterator, Sequence
from typing import Any

from protocol.aggregators.base import Votes
from protocol.equality import sort_key
from protocol.messages import MAY_PASS, Argument, Choice, Vote
from protocol.results import MissingRecord, RoundRecord, SpendingRecord, VoteRecord
from protocol.round import Round
from protocol.rules import Rules


class Count:
    """The count of a closed round.

    ``units`` has the weight behind each option, heaviest first. Of a ranking it counts
    the first place; of an approval list, every option.
    """

    def __init__(self, box: Round, rules: Rules) -> None:
        self.box, self._rules = box, rules
        roster, form = box.roster, box.form
        if not box.policy.exact:
            roster = roster.less(roster.weight_of(box.skipped()))
        choices, sums = _respell(box) if form.normalize else (box.keys, box.sums)
        self.votes = Votes(roster, form.options, choices, sums, rules.hooks)
        self.quorum = self._has_quorum(more=0)
        if form.is_list:
            lists, sums = sums, {}
            for listed, units in lists.items():
                for option in listed if form.kind == "approval" else listed[:1]:
                    sums[option] = sums.get(option, 0) + units
        # The sort is stable, so equal tallies stay in the options' order.
        order = form.in_order(sums)
        order.sort(key=sums.__getitem__, reverse=True)
        self.units: dict[Choice, int] = {option: sums[option] for option in order}
        self.tied: tuple[Choice, ...] = ()

    def failed(self) -> list[int]:
        """Return the seats that met an error or a timeout."""
        return [seat for seat, v in self.box.absent.items() if v.cause in MAY_PASS]

    def is_provisional(self) -> bool:
        """Say whether the agents that failed could have changed this round (rule 10)."""
        box, roster = self.box, self.votes.roster
        if not (box.absent and (failed := self.failed())):
            return False
        if not self.quorum:
            return self._has_quorum(more=roster.weight_of(failed))
        unheard = failed + box.skipped() if box.policy.exact else failed
        return not self._rules.is_settled(self.votes, unheard)

    def tallies(self) -> dict[Choice, float]:
        """Return the weight behind each option, heaviest first."""
        roster, units = self.box.roster, self.units
        if roster.whole:
            return dict(units)
        return {option: each / roster.scale for option, each in units.items()}

    def previous(self) -> dict[str, Any]:
        """Return each counted vote by its agent."""
        seats = zip(self.box.roster.ids, self.votes.choices)
        return {name: choice for name, choice in seats if choice is not None}

    def arguments(self) -> tuple[Argument, ...]:
        """Return the reasons given for the tied options."""
        ballots = self.box.ballots
        return tuple(
            Argument(ballot.agent_id, option, ballot.reason)
            for seat, option in self._supporters(self.tied)
            if (ballot := ballots[seat]) and ballot.reason
        )

    def best_supported(self) -> list[Choice]:
        """Return the tied options that have the heaviest supporter, in order (rule 8)."""
        roster = self.box.roster
        heaviest = dict.fromkeys(self.tied, 0)
        for seat, option in self._supporters(self.tied):
            heaviest[option] = max(heaviest[option], roster.units[seat])
        return roster.leaders(heaviest)

    def record(self) -> RoundRecord:
        """Return the round as plain data that the caller may keep and change."""
        box = self.box
        votes: list[VoteRecord] = []
        missing: list[MissingRecord] = []
        entry: VoteRecord | MissingRecord
        choices = self.votes.choices
        if box.form.is_list:
            choices = [listed and list(listed) for listed in choices]
        seats = zip(box.roster.ids, choices, box.roster.plain_weights, box.ballots)
        for name, choice, weight, ballot in seats:
            if ballot is None:
                missing.append({"agent_id": name, "cause": "skipped", "detail": ""})
                continue
            if choice is not None:
                entry = {"agent_id": name, "vote": choice, "weight": weight}
                votes.append(entry)
                if ballot.reason:
                    entry["reason"] = ballot.reason
            else:
                cause = ballot.cause or "abstained"
                entry = {"agent_id": name, "cause": cause, "detail": ballot.detail}
                missing.append(entry)
                if ballot.reply:
                    entry["reply"] = ballot.reply
                if ballot.down:
                    entry["down"] = True
            if box.paid:
                _add_spending(entry, ballot)
        return {
            "round": box.call.round,
            "tallies": self.tallies(),
            "tied": list(self.tied),
            "votes": votes,
            "missing": missing,
        }

    def _has_quorum(self, more: int) -> bool:
        """Apply rule 6, as if ``more`` units had voted too."""
        roster, cast = self.votes.roster, sum(self.box.sums.values()) + more
        present = cast
        for seat, vote in self.box.absent.items():
            if vote.cause == "abstained":
                present += roster.units[seat]
        return cast > roster.slack and present >= roster.quorum

    def _supporters(self, options: Sequence[Choice]) -> Iterator[tuple[int, Choice]]:
        """Yield seats with the option they back; a ranking backs its best of these."""
        among, kind = set(options), self.box.form.kind
        for seat, choice in enumerate(self.votes.choices if among else ()):
            for option in choice if isinstance(choice, tuple) else (choice,):
                if option in among:
                    yield seat, option
                    if kind == "ranking":
                        break


def _add_spending(entry: SpendingRecord, ballot: Vote) -> None:
    if ballot.tokens:
        entry["tokens"] = ballot.tokens
    if usage := ballot.usage:
        entry["input_tokens"] = usage.input_tokens
        entry["output_tokens"] = usage.output_tokens
        if usage.cost is not None:
            entry["cost"] = usage.cost


def _respell(box: Round) -> tuple[list[Any], dict[Any, int]]:
    """Name each open answer by its heaviest spelling, whatever the order of votes."""
    spellings: dict[Any, dict[tuple[type, Choice], int]] = {key: {} for key in box.sums}
    for key, ballot, units in zip(box.keys, box.ballots, box.roster.units):
        if key is not None and ballot:
            weights, spelling = spellings[key], (type(ballot.vote), ballot.vote)
            weights[spelling] = weights.get(spelling, 0) + units
    names: dict[Any, Choice] = {}
    sums: dict[Any, int] = {}
    for key, weights in spellings.items():
        best = [spelling for _, spelling in box.roster.leaders(weights)]
        name = best[0] if len(best) == 1 else min(best, key=sort_key)
        # True equals 1 as a dict key, but they are two answers.
        if isinstance(name, bool) and {0, 1} & spellings.keys():
            name = str(name)
        names[key] = name
        sums[name] = sums.get(name, 0) + box.sums[key]
    return list(map(names.get, box.keys)), sums
