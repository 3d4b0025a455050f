"""One decision out of agents who disagree. Import every public name from here."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from actors.agents.base import Agent, Ballot, RuleAgent
from actors.agents.function import FunctionAgent, ballot_from
from actors.agents.human import HumanAgent
from actors.agents.rules import (
    FollowerAgent,
    PersuadableAgent,
    RankedAgent,
    StaticAgent,
)
from actors.bus import Bus, Topics
from actors.coordinator import Coordinator
from actors.coordinator_actor import CoordinatorActor
from actors.failures import NoVote, Outage
from actors.voter_actor import VoterActor
from actors.workflow import VoteWorkflow, VoteWorkflowBuilder
from consensus.display.log import log_event
from protocol.aggregators.base import Aggregator
from protocol.aggregators.choice import (
    MajorityAggregator,
    ThresholdAggregator,
    UnanimousAggregator,
    WeightedAggregator,
)
from protocol.aggregators.numeric import AverageAggregator, MedianAggregator
from protocol.aggregators.ranked import (
    ApprovalAggregator,
    BordaAggregator,
    InstantRunoffAggregator,
    SchulzeAggregator,
)
from protocol.arithmetic import weighted_average
from protocol.events import AgentMissing, RoundClosed, RoundOpened, VoteCast, VoteEnded
from protocol.messages import Abort, Call, Result, Retry, StartVote, Usage, Vote
from protocol.results import NoConsensusError, VoteResult
from protocol.roster import weighted_vote
from protocol.rules import Rules

if TYPE_CHECKING:
    # pylint: disable=useless-import-alias
    from actors.agents.llm.agent import LLMAgent as LLMAgent
    from actors.journal.audit import read_journal as read_journal
    from actors.remote.agent import RemoteAgent as RemoteAgent
    from consensus.files.sweep_file import sweep as sweep
    from consensus.judging.batch import abatch as abatch
    from consensus.judging.batch import batch as batch
    from consensus.learning.calibration import calibrate as calibrate
    from consensus.learning.evaluation import evaluate as evaluate
    from protocol.replies.reader import read_vote as read_vote
    from simulation.power import power as power
    from simulation.run import Run as Run
    from simulation.scenario import Scenario as Scenario
    from simulation.simulate import simulate as simulate

__all__ = [
    "Abort",
    "Agent",
    "AgentMissing",
    "Aggregator",
    "ApprovalAggregator",
    "AverageAggregator",
    "Ballot",
    "BordaAggregator",
    "Bus",
    "Call",
    "Coordinator",
    "CoordinatorActor",
    "FollowerAgent",
    "FunctionAgent",
    "HumanAgent",
    "InstantRunoffAggregator",
    "MajorityAggregator",
    "MedianAggregator",
    "NoConsensusError",
    "NoVote",
    "Outage",
    "PersuadableAgent",
    "RankedAgent",
    "Result",
    "Retry",
    "RoundClosed",
    "RoundOpened",
    "RuleAgent",
    "Rules",
    "SchulzeAggregator",
    "StartVote",
    "StaticAgent",
    "ThresholdAggregator",
    "Topics",
    "UnanimousAggregator",
    "Usage",
    "Vote",
    "VoteCast",
    "VoteEnded",
    "VoteResult",
    "VoteWorkflow",
    "VoteWorkflowBuilder",
    "VoterActor",
    "WeightedAggregator",
    "ballot_from",
    "log_event",
    "read_journal",
    "read_vote",
    "weighted_average",
    "weighted_vote",
]

# These are slow to load or need an extra, so each waits for its first use.
_LOADED_ON_USE = {
    "LLMAgent": "actors.agents.llm.agent",
    "RemoteAgent": "actors.remote.agent",
    "Run": "simulation.run",
    "Scenario": "simulation.scenario",
    "abatch": "consensus.judging.batch",
    "batch": "consensus.judging.batch",
    "calibrate": "consensus.learning.calibration",
    "evaluate": "consensus.learning.evaluation",
    "power": "simulation.power",
    "read_vote": "protocol.replies.reader",
    "read_journal": "actors.journal.audit",
    "simulate": "simulation.simulate",
    "sweep": "consensus.files.sweep_file",
}


def __getattr__(name: str) -> Any:
    if name not in _LOADED_ON_USE:
        raise AttributeError(f"module 'consensus' has no attribute {name!r}")
    try:
        value = globals()[name] = getattr(import_module(_LOADED_ON_USE[name]), name)
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] != "simulation":
            raise
        raise ImportError(
            f"{name} cannot load ({error}): a file or folder of yours has the name of "
            "our simulation package and hides it; rename yours"
        ) from error
    return value


def __dir__() -> list[str]:
    return sorted({*__all__, *_LOADED_ON_USE})
