"""What ``calibrate`` learnt, as a live vote applies it."""

from collections.abc import Callable, Mapping
from typing import Any

from protocol.answers import BallotForm
from protocol.arithmetic import Weight, check_weights
from protocol.policy import Policy, Shortfall
from protocol.roster import Roster


class Calibration:
    """A checked weight file.

    ``settings`` replace the panel's own. ``policy``, if there is one, makes each round's
    stop policy in place of ``collect``.
    """

    def __init__(self, weights: Mapping[str, Weight]) -> None:
        self.weights = weights
        self.settings: dict[str, Any] = {}
        self.policy: Callable[[Roster, BallotForm, Shortfall], Policy] | None = None
        self.signatures: Mapping[str, str] = {}

    def weigh(self, weights: Mapping[str, Weight]) -> Mapping[str, Weight]:
        """Return the fitted weights of a panel's agents, in place of their own."""
        if unweighed := [name for name in weights if name not in self.weights]:
            raise ValueError(
                f"the calibration has no weight for {', '.join(unweighed)}; "
                "calibrate again with their votes, or take them off the panel"
            )
        return {name: self.weights[name] for name in weights}


def load(content: Any) -> Calibration:
    """Check what ``calibrate`` returned, or a weight file's content."""
    if not isinstance(content, Mapping) or "weights" not in content:
        raise TypeError("calibration must be what calibrate() returned")
    return Calibration(check_weights(content["weights"]))
