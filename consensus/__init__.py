"""One decision out of agents who disagree. Import every public name from here.

Each name loads on first use, so a program pays only for what it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    # pylint: disable=useless-import-alias
    from actors.agents.base import (
        Agent as Agent,
        Ballot as Ballot,
        RuleAgent as RuleAgent,
    )
    from actors.bus import Bus as Bus, Topics as Topics
    from actors.coordinator import Coordinator as Coordinator
    from actors.coordinator_actor import CoordinatorActor as CoordinatorActor
    from actors.agents.human import HumanAgent as HumanAgent
    from actors.journal.file import read_journal as read_journal
    from actors.agents.llm.agent import LLMAgent as LLMAgent
    from consensus.display.log import log_event as log_event
    from actors.remote.agent import RemoteAgent as RemoteAgent
    from actors.agents.rules import (
        FollowerAgent as FollowerAgent,
        PersuadableAgent as PersuadableAgent,
        RankedAgent as RankedAgent,
        StaticAgent as StaticAgent,
    )
    from actors.voter_actor import VoterActor as VoterActor
    from actors.workflow import (
        VoteWorkflow as VoteWorkflow,
        VoteWorkflowBuilder as VoteWorkflowBuilder,
    )
    from protocol.aggregators.base import Aggregator as Aggregator
    from protocol.aggregators.choice import (
        MajorityAggregator as MajorityAggregator,
        ThresholdAggregator as ThresholdAggregator,
        UnanimousAggregator as UnanimousAggregator,
        WeightedAggregator as WeightedAggregator,
    )
    from protocol.arithmetic import weighted_average as weighted_average
    from protocol.events import (
        AgentMissing as AgentMissing,
        RoundClosed as RoundClosed,
        RoundOpened as RoundOpened,
        VoteCast as VoteCast,
        VoteEnded as VoteEnded,
    )
    from protocol.messages import (
        Abort as Abort,
        Call as Call,
        Result as Result,
        Retry as Retry,
        StartVote as StartVote,
        Vote as Vote,
    )
    from protocol.aggregators.numeric import (
        AverageAggregator as AverageAggregator,
        MedianAggregator as MedianAggregator,
    )
    from protocol.aggregators.ranked import (
        ApprovalAggregator as ApprovalAggregator,
        BordaAggregator as BordaAggregator,
        InstantRunoffAggregator as InstantRunoffAggregator,
        SchulzeAggregator as SchulzeAggregator,
    )
    from protocol.replies.reader import read_vote as read_vote
    from protocol.results import (
        NoConsensusError as NoConsensusError,
        VoteResult as VoteResult,
    )
    from protocol.roster import weighted_vote as weighted_vote
    from protocol.rules import Rules as Rules
    from consensus.learning.calibration import calibrate as calibrate
    from consensus.learning.evaluation import evaluate as evaluate
    from simulation.power import power as power
    from simulation.scenario import Scenario as Scenario
    from consensus.files.sweep_file import sweep as sweep

_CORE = {
    "actors.agents.base": "Agent Ballot RuleAgent",
    "actors.bus": "Bus Topics",
    "actors.coordinator": "Coordinator",
    "actors.coordinator_actor": "CoordinatorActor",
    "actors.agents.human": "HumanAgent",
    "actors.journal.file": "read_journal",
    "consensus.display.log": "log_event",
    "actors.agents.rules": "FollowerAgent PersuadableAgent RankedAgent StaticAgent",
    "actors.voter_actor": "VoterActor",
    "actors.workflow": "VoteWorkflow VoteWorkflowBuilder",
    "protocol.aggregators.base": "Aggregator",
    "protocol.aggregators.choice": (
        "MajorityAggregator ThresholdAggregator "
        "UnanimousAggregator WeightedAggregator"
    ),
    "protocol.arithmetic": "weighted_average",
    "protocol.events": "AgentMissing RoundClosed RoundOpened VoteCast VoteEnded",
    "protocol.messages": "Abort Call Result Retry StartVote Vote",
    "protocol.aggregators.numeric": "AverageAggregator MedianAggregator",
    "protocol.aggregators.ranked": (
        "ApprovalAggregator BordaAggregator "
        "InstantRunoffAggregator SchulzeAggregator"
    ),
    "protocol.replies.reader": "read_vote",
    "protocol.results": "NoConsensusError VoteResult",
    "protocol.roster": "weighted_vote",
    "protocol.rules": "Rules",
}
# These need numpy, pydantic or an extra, so ``import *`` leaves them out.
_HEAVY = {
    "actors.agents.llm.agent": "LLMAgent",
    "actors.remote.agent": "RemoteAgent",
    "consensus.learning.calibration": "calibrate",
    "consensus.learning.evaluation": "evaluate",
    "simulation.power": "power",
    "simulation.scenario": "Scenario",
    "consensus.files.sweep_file": "sweep",
}
_HOMES = {n: home for home, names in (_CORE | _HEAVY).items() for n in names.split()}

__all__ = [name for name, home in _HOMES.items() if home in _CORE]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'consensus' has no attribute {name!r}")
    try:
        value = globals()[name] = getattr(import_module(_HOMES[name]), name)
    except ModuleNotFoundError as error:
        package = _HOMES[name].partition(".")[0]
        if (error.name or "").partition(".")[0] not in (package, "protocol"):
            raise
        raise ImportError(
            f"{name} cannot load ({error}): a file or folder of yours has the name of "
            "our actors, protocol or simulation package and hides it; rename yours"
        ) from error
    return value


def __dir__() -> list[str]:
    return sorted(_HOMES)
