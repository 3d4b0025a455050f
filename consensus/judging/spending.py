"""What answers took, in calls, tokens and money."""

from collections.abc import Iterable
from dataclasses import dataclass

from actors.text import show_cost
from protocol.messages import Usage, Vote


@dataclass(slots=True)
class Spending:
    """A running total.

    One answer may take two calls. ``tokens`` includes any not known to be input or output.
    """

    answers: int = 0
    calls: int = 0
    tokens: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None

    @classmethod
    def total(cls, parts: Iterable["Spending"]) -> "Spending":
        """Return the sum of several totals."""
        whole = cls()
        for part in parts:
            whole.answers += part.answers
            whole.calls += part.calls
            whole.tokens += part.tokens
            whole._add_usage(part)
        return whole

    def add(self, vote: Vote) -> None:
        """Add one answer or failure."""
        self.answers += 1
        self.calls += vote.usage.calls if vote.usage else 1
        self.tokens += vote.tokens
        if vote.usage:
            self._add_usage(vote.usage)

    def _add_usage(self, usage: "Usage | Spending") -> None:
        self.input_tokens += usage.input_tokens
        self.output_tokens += usage.output_tokens
        if usage.cost is not None:
            self.cost = (self.cost or 0) + usage.cost

    def __str__(self) -> str:
        text = f"{self.tokens:,} tokens"
        if self.input_tokens or self.output_tokens:
            text += f" ({self.input_tokens:,} in, {self.output_tokens:,} out)"
        return text if self.cost is None else f"{text}, cost {show_cost(self.cost)}"
