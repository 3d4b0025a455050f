"""One decision out of agents who disagree. Import every public name from here."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from actors.agent import Agent, Ballot, RuleAgent
from actors.bus import Bus, Topics
from actors.coordinator import Coordinator
from actors.coordinator_actor import CoordinatorActor
from actors.rule_agents import FollowerAgent, PersuadableAgent, RankedAgent, StaticAgent
from actors.voter_actor import VoterActor
from actors.workflow import VoteWorkflow, VoteWorkflowBuilder
from protocol.aggregators import (
    Aggregator,
    MajorityAggregator,
    ThresholdAggregator,
    UnanimousAggregator,
    WeightedAggregator,
)
from protocol.arithmetic import weighted_average
from protocol.events import AgentMissing, RoundClosed, RoundOpened, VoteCast, VoteEnded
from protocol.messages import Abort, Call, Result, Retry, StartVote, Vote
from protocol.numeric import AverageAggregator, MedianAggregator
from protocol.ranked import (
    ApprovalAggregator,
    BordaAggregator,
    InstantRunoffAggregator,
    SchulzeAggregator,
)
from protocol.replies import read_vote
from protocol.results import NoConsensusError, VoteResult
from protocol.roster import weighted_vote
from protocol.rules import Rules

if TYPE_CHECKING:
    from actors.journal_file import read_journal
    from actors.log import log_event

# These need heavy libraries, so each loads on first use.
_LAZY = {
    "log_event": "actors.log",
    "read_journal": "actors.journal_file",
}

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
    "InstantRunoffAggregator",
    "MajorityAggregator",
    "MedianAggregator",
    "NoConsensusError",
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
    "Vote",
    "VoteCast",
    "VoteEnded",
    "VoteResult",
    "VoteWorkflow",
    "VoteWorkflowBuilder",
    "VoterActor",
    "WeightedAggregator",
    "log_event",
    "read_journal",
    "read_vote",
    "weighted_average",
    "weighted_vote",
]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'consensus' has no attribute {name!r}")
    return getattr(import_module(_LAZY[name]), name)


def __dir__() -> list[str]:
    return __all__
