"""The rules of a vote as panel files and sweep files spell them."""

from fractions import Fraction
from typing import Annotated, Any

from pydantic import BeforeValidator

from protocol.aggregators import AGGREGATORS
from protocol.policy import Collect
from simulation.schema import Strict, suggest

MAX_ROUNDS = 1000


def _fraction(value: Any) -> Any:
    try:
        above, below = value.split("/")
        return float(Fraction(int(above), int(below)))
    except (AttributeError, ValueError, ArithmeticError):
        return value


Share = Annotated[float, BeforeValidator(_fraction)]  # 0.5, or "2/3"


class RulesTable(Strict):
    """The ``[rules]`` of a panel. What is left out takes the default of ``Rules``."""

    threshold: Share | None = None
    inclusive: bool | None = None
    max_rounds: int | None = None
    timeout: float | None = None
    quorum: Share | None = None
    force: bool | None = None
    collect: Collect | None = None
    aggregator: str = "threshold"
    tolerance: float | None = None

    def settings(self) -> dict[str, Any]:
        """Return these rules as keyword arguments for ``Rules``."""
        given = {n: v for n in RULE_KEYS if (v := getattr(self, n)) is not None}
        name = given.pop("aggregator")
        if name not in AGGREGATORS:
            raise ValueError(f"aggregator: unknown; {suggest(name, list(AGGREGATORS))}")
        tolerance = [given.pop("tolerance")] if "tolerance" in given else []
        if tolerance and AGGREGATORS[name].ballot != "number":
            raise ValueError('tolerance: needs aggregator = "average" or "median"')
        if given.get("max_rounds", 0) > MAX_ROUNDS:
            raise ValueError(f"max_rounds: the limit is {MAX_ROUNDS:,}")
        return given | {"aggregator": AGGREGATORS[name](*tolerance)}


RULE_KEYS = frozenset(RulesTable.model_fields)
