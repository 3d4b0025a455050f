"""The rules of a vote as panel files and sweep files spell them.

``Rules`` has the names, the defaults and the checks. A file adds only ``tolerance``,
shares written as "2/3", and a limit on ``max_rounds``.
"""

import re
from collections.abc import Collection
from dataclasses import fields
from fractions import Fraction
from typing import Any

from pydantic import ConfigDict

from protocol.aggregators import AGGREGATORS
from protocol.mistakes import suggest
from protocol.policy import Collect
from protocol.rules import Rules
from protocol.schema import Strict

MAX_ROUNDS = 1000
RULE_KEYS = frozenset(f.name for f in fields(Rules)) - {"calibration"} | {"tolerance"}

_SHARE = re.compile(r"\s*(\d+)\s*/\s*(0*[1-9]\d*)\s*")


class RulesTable(Strict):
    """A table that takes the ``RULE_KEYS`` beside any fields of its own."""

    model_config = ConfigDict(extra="allow")

    collect: Collect = Rules.collect

    def settings(self) -> dict[str, Any]:
        """Return the rules that were given, checked, as keyword arguments for ``Rules``."""
        known = sorted({*type(self).model_fields, *RULE_KEYS})
        for key in self.model_extra or ():
            _check_known(key, known, f"{key}: unknown key")
        given = {
            key: _read_share(value)
            for key, value in self
            if key in RULE_KEYS and key in self.model_fields_set
        }
        if isinstance(name := given.get("aggregator"), str):
            _check_known(name, AGGREGATORS, "aggregator: unknown")
        try:
            if "tolerance" in given:
                given["aggregator"] = _tolerant(given, given.pop("tolerance"))
            rules = Rules(**given)
        except (TypeError, ValueError) as error:
            # The value is not repeated: it could be a key pasted in the wrong place.
            raise ValueError(str(error).partition(", not ")[0]) from None
        if rules.max_rounds > MAX_ROUNDS:
            raise ValueError(f"max_rounds: the limit is {MAX_ROUNDS:,}")
        return given | {"aggregator": rules.aggregator}


def _check_known(word: str, known: Collection[str], mistake: str) -> None:
    if word not in known:
        raise ValueError(f"{mistake}; {suggest(word, list(known))}")


def _read_share(value: Any) -> Any:
    share = _SHARE.fullmatch(value) if isinstance(value, str) else None
    return Fraction(*map(int, share.groups())) if share else value


def _tolerant(settings: dict[str, Any], tolerance: Any) -> Any:
    """Return the aggregator of numbers that ``settings`` name, with this tolerance."""
    kind: Any = AGGREGATORS.get(str(settings.get("aggregator")))
    if not kind or kind.ballot != "number":
        raise ValueError('tolerance: needs aggregator = "average" or "median"')
    return kind(tolerance)
