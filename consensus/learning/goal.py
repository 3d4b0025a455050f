"""What the user asks of a calibration."""

from dataclasses import dataclass

from protocol.arithmetic import check_number, check_weight


@dataclass(frozen=True)
class Goal:
    """A mean cost for an item, and an accuracy for the accepted results. Both optional."""

    budget: float | None = None
    target: float | None = None

    def __post_init__(self) -> None:
        if self.budget is not None:
            check_weight(self.budget, "budget")
        if self.target is not None and not 0 < check_number(self.target, "target") < 1:
            raise ValueError(
                f"target must be above 0 and below 1, such as 0.95, not {self.target!r}"
            )

    def affords(self, cost: float) -> bool:
        """Say whether a mean cost is within the budget."""
        return self.budget is None or cost <= float(self.budget) * (1 + 1e-9)

    def check_affords(self, least: float) -> None:
        """Refuse a budget that even the cheapest plan would break."""
        if not self.affords(least):
            raise ValueError(
                f"no plan fits a budget of {self.budget:g}; "
                f"the cheapest has a mean cost of {least:.6g}"
            )
