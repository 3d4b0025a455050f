"""A panel as the journal knows it."""

import json
from collections.abc import Mapping
from typing import Any

from actors.agents.base import Agent
from actors.asking import sees
from actors.signatures import describe_code, describe_rules
from protocol.arithmetic import exact
from protocol.roster import Roster
from protocol.rules import Rules


class Setup:
    """The roster, the rules, and what each agent sees."""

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
