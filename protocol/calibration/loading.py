"""From a weight file's content to the settings of a vote."""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any, Literal

import msgspec

from protocol.aggregators.calibrated import CalibratedAggregator, CalibratedAverage
from protocol.answers import BallotForm
from protocol.arithmetic import Weight, check_weights
from protocol.calibration.plan import Amount, LabelPlan, Plan, RatingPlan, checksum_of
from protocol.calibration.policies import AllJudges, Queue, UntilClear
from protocol.calibration.scores import Scorer
from protocol.equality import Normalize, comparing
from protocol.messages import BallotKind
from protocol.policy import Policy, Shortfall
from protocol.roster import Roster


class _Header(msgspec.Struct):
    """The keys of a weight file that bear on a vote, beside its weights and its plan."""

    format: Literal[1, 2] = 2
    numeric: bool | None = None
    normalize: Literal["exact"] | None = None
    signatures: dict[str, str] = {}
    costs: dict[str, Amount] | None = None


class Calibration:
    """A checked weight file.

    ``settings`` replace the panel's own. ``policy``, if there is a plan, makes each
    round's stop policy in place of ``collect``.
    """

    def __init__(self, content: Any) -> None:
        if not isinstance(content, Mapping) or not isinstance(
            content.get("weights"), Mapping
        ):
            raise TypeError("calibration must be what calibrate() returned")
        self.weights = check_weights(content["weights"])
        header = _convert(dict(content), _Header, "the calibration")
        self.signatures, self._is_numeric = header.signatures, bool(header.numeric)
        self.settings: dict[str, Any] = {}
        if header.normalize:
            self.settings["normalize"] = header.normalize
        self.plan: Plan | None = None
        self.policy: Callable[[Roster, BallotForm, Shortfall], Policy] | None = None
        if content.get("plan") is not None:
            self._follow(content["plan"], comparing(header.normalize))

    def _follow(self, content: Any, normalize: Normalize) -> None:
        if self._is_numeric:
            self.plan = ratings = _convert(content, RatingPlan, "the plan")
            self.policy = partial(AllJudges, Queue(ratings), ratings)
            self.settings["aggregator"] = CalibratedAverage(ratings)
        else:
            self.plan = labels = _convert(content, LabelPlan, "the plan")
            scorer = Scorer(labels, normalize)
            self.policy = partial(UntilClear, Queue(labels), scorer)
            self.settings["aggregator"] = CalibratedAggregator(scorer)
        # A plan was measured on one round. It needs no quorum, because its confidence
        # says how little was heard.
        self.settings |= {"max_rounds": 1, "quorum": 0}
        if self.plan.checksum not in (None, checksum_of(self.weights)):
            raise ValueError(
                'the "weights" were edited, but the plan counts with its own; '
                'delete "plan" to use yours, or calibrate again'
            )

    def check_ballot(self, kind: BallotKind) -> None:
        """Refuse a panel whose kind of vote is not the kind that was fitted."""
        if self._is_numeric and kind != "number":
            raise ValueError(
                "these weights are for ratings, and the panel votes on labels; "
                'set aggregator = "average", or calibrate again without --numeric'
            )
        if self.plan and not self._is_numeric and kind != "choice":
            raise ValueError(
                f"these weights are for single labels, and the panel has {kind} ballots"
                + ("; calibrate again with --numeric" if kind == "number" else "")
            )

    def missed(self, agent_ids: Collection[str]) -> list[str]:
        """Return the voters that count for something but are not on a panel."""
        wanted = self.plan.needs if self.plan else self.weights
        return [voter for voter in wanted if voter not in agent_ids]

    def weigh(self, weights: Mapping[str, Weight]) -> Mapping[str, Weight]:
        """Return the fitted weights of a panel's agents, in place of their own."""
        if unweighed := [name for name in weights if name not in self.weights]:
            raise ValueError(
                f"the calibration has no weight for {', '.join(unweighed)}; "
                "calibrate again with their votes, or take them off the panel"
            )
        if not self.plan:
            return {name: self.weights[name] for name in weights}
        if missed := self.missed(weights):
            raise ValueError(
                f"the plan asks {', '.join(missed)}, whom the panel lacks; add them, "
                "or calibrate again with --voters set to the panel's agents"
            )
        return {name: self.plan.weights.get(name, 0) for name in weights}


def check_asking(
    content: Mapping[str, Any] | None, swapped: bool | None, template: str | None = None
) -> None:
    """Refuse a weight file whose voters were asked in another way. None is not known.

    A vote that survives a swap is worth more, and another template is another question.
    """
    was_swapped, old_template = map((content or {}).get, ("swapped", "template"))
    if None not in (was_swapped, swapped) and was_swapped != swapped:
        then, now = ("with", "one order") if was_swapped else ("without", "both orders")
        raise ValueError(
            f"the weights were fitted {then} swap, and here the judges are asked in "
            f"{now}; use a batch {then} swap, or record new votes and calibrate again"
        )
    if old_template and template and old_template != template:
        raise ValueError(
            "the weights were fitted under another template; put that back, or record "
            'new votes and calibrate again. To keep them anyway, delete their "template"'
        )


def _convert(content: Any, kind: type[Any], name: str) -> Any:
    try:
        return msgspec.convert(content, kind)
    except msgspec.ValidationError as error:
        raise ValueError(f"{name} is damaged: {error}") from None
