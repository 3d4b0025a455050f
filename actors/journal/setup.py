"""A panel as the journal knows it."""

import json
from collections.abc import Mapping
from typing import Any

from actors.agents.base import Agent
from actors.asking import sees
from actors.journal.file import JournalFile
from actors.signatures import describe_code, describe_rules, signatures_of
from protocol.arithmetic import exact
from protocol.roster import Roster
from protocol.rules import Rules


class Setup:
    """The roster, the rules, and for each agent its signature and what it sees."""

    def __init__(
        self, rules: Rules, roster: Roster, agents: Mapping[str, Agent]
    ) -> None:
        self.rules, self.roster, self.agents = rules, roster, agents
        self.weights = dict(zip(roster.ids, map(str, map(exact, roster.weights))))
        described = describe_rules(rules) | describe_code(rules)
        self.described = json.dumps({"roster": self.weights, "rules": described})
        self.see_data = {name for name, a in agents.items() if sees(a, "sees_data")}
        self.see_last_round = {
            name for name, a in agents.items() if sees(a, "sees_last_round")
        }
        self._derived: dict[str, str] = {}

    def sign(self, file: JournalFile) -> None:
        """Derive the signatures, once: an agent's attributes may be state too."""
        if not self._derived:
            last = dict(file.execute("SELECT agent_id, signature FROM served"))
            self._derived = signatures_of(self.agents.values(), last)
            for name, signature in self._derived.items():
                if self.agents[name].served_signature and signature != last.get(name):
                    self.note_served(file, name, signature)

    def note_served(self, file: JournalFile, agent_id: str, signature: str) -> None:
        """Take note of who a remote agent now is."""
        self._derived[agent_id] = signature
        file.execute("REPLACE INTO served VALUES (?, ?)", agent_id, signature)

    def signatures(self) -> dict[str, str]:
        """Return each agent's signature. One that it gives itself is read afresh."""
        agents = self.agents
        return {
            name: agents[name].signature or own for name, own in self._derived.items()
        }


def differences(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    """Name what differs between two requests, each with its panel."""
    asked = ("question", "options", "data")
    found = [name for name in asked if repr(old.get(name)) != repr(new.get(name))]
    for part in ("roster", "rules"):
        names = old[part] | new[part]
        if part == "rules" and "code" not in old[part]:  # as in format 1
            names.pop("code", None)
        if changed := [n for n in names if old[part].get(n) != new[part].get(n)]:
            reweighed = part == "roster" and old[part].keys() == new[part].keys()
            found.append(
                f"{'roster weights' if reweighed else part} ({', '.join(changed[:5])})"
            )
    return found
