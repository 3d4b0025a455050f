"""A panel inside a model that changes, is copied, and has a clock of its own."""

import copy
import pickle
from concurrent.futures import Future
from types import SimpleNamespace

import numpy as np
import pytest

from consensus import (
    Agent,
    Ballot,
    Bus,
    Coordinator,
    FollowerAgent,
    NoVote,
    Outage,
    RuleAgent,
    StaticAgent,
    Usage,
    read_journal,
)
from tests.kit import ABC, DoingAtOnce, causes, hold, run, scripted


def two():
    return [StaticAgent("a", 2, "A"), StaticAgent("b", 1, "B")]


def test_weights_for_one_vote():
    panel = Coordinator(two())
    assert panel.decide(ABC, weights={"b": 5})["tallies"] == {"B": 5, "A": 2}
    assert panel.decide(ABC)["tallies"] == {"A": 2, "B": 1}
    for weights, cause in (({"c": 1}, "no agent 'c'"), ({"a": -1}, "negative")):
        with pytest.raises(ValueError, match=cause):
            panel.decide(ABC, weights=weights)


def test_an_assigned_weight_counts_from_the_next_vote():
    panel = Coordinator(two())
    panel.agents[1].weight = 7
    assert (panel.decide(ABC)["winner"], panel.weights) == ("B", {"a": 2, "b": 7})
    with pytest.raises(TypeError, match="read-only"):
        panel.weights["a"] = 9
    panel.agents[1].weight = -1
    with pytest.raises(ValueError, match="weight of 'b'"):
        panel.decide(ABC)


def test_agents_see_the_callers_data_and_cannot_change_it():
    data = {"tags": ["x"], "score": np.float64("nan")}
    agents = scripted((1, "A"), (1, "B"))
    run(Coordinator(agents).run_vote(ABC, data=data))
    data["tags"].clear()
    assert [call.data for call in agents[0].calls] == [
        {"tags": ["x"], "score": None}
    ] * 3
    with pytest.raises(TypeError, match="read-only"):
        agents[0].calls[0].data["tags"].append("y")
    with pytest.raises(TypeError, match="fit for JSON"):
        Coordinator(agents).decide(data={"when": object()})


def test_numpys_true_is_true():
    agents = scripted((2, np.True_), (1, np.False_))
    assert hold(agents, [False, True])["tallies"] == {True: 2, False: 1}


def test_an_agent_may_have_respond_alone():
    class Echo(Agent):
        """Has no ``vote``."""

        async def respond(self, call):
            return Ballot(call.options[-1], usage=Usage(1000, 10))

    agent = Echo("a", 1, price={"input": 2, "output": 100})
    result = hold([agent])
    assert (result["winner"], result["tokens"], result["cost"]) == ("C", 1010, 0.003)
    assert run(agent.vote(ABC)) == "C"


@pytest.mark.parametrize(
    "clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_a_model_that_holds_a_panel_can_be_copied(clone, tmp_path):
    model = SimpleNamespace(agents=[*two(), FollowerAgent("f", 1, "C", 1)], bus=Bus())
    for agent in model.agents:
        agent.model = model
    model.panel = Coordinator(model.agents, bus=model.bus, journal=tmp_path / "j")
    model.events = Events()
    model.panel.subscribe(model.events.hear)
    first = model.panel.decide(ABC)
    twin = clone(model.agents)[0].model
    assert twin.panel.decide(ABC)["history"] == first["history"]
    twin.agents[1].weight = 9
    assert (twin.panel.decide(ABC)["winner"], model.panel.decide(ABC)["winner"]) == (
        "B",
        "A",
    )
    assert twin.panel.bus is twin.bus is not model.bus
    assert (
        len(twin.events) > len(model.events)
        and len(list(read_journal(tmp_path / "j"))) == 4
    )
    for each in (model, twin):
        each.panel.close()


class Events(list):
    """A subscriber whose method is copied along with it."""

    def hear(self, event):
        """Keep an event."""
        self.append(event)


class Slow(RuleAgent):
    """Answers whenever the test says."""

    answer = None

    def choose(self, call):
        self.answer = Future()
        return self.answer


@pytest.mark.parametrize("in_time", [True, False])
def test_a_vote_stays_open_until_the_hosts_clock_rings(in_time):
    alarms, slow = [], Slow("slow", 1)
    panel = Coordinator(
        [*two(), slow], max_rounds=1, clock=lambda *due: alarms.append(due)
    )
    vote = panel.start(ABC)
    seconds, ring = alarms[0]
    assert (len(alarms), seconds) == (1, 5) and not vote.done()
    steps = [lambda: slow.answer.set_result("A"), ring]
    for step in steps if in_time else steps[::-1]:
        step()
    assert causes(vote.result(0)) == ({} if in_time else {"slow": "timeout"})


def test_cancelling_a_started_vote_frees_its_id():
    panel = Coordinator([Slow("slow", 1)], timeout=None)
    assert panel.start(ABC, vote_id="v").cancel()
    again = panel.start(ABC, vote_id="v")
    panel.agents[0].answer.set_result("B")
    assert again.result(0)["winner"] == "B"


def test_an_agent_that_would_race_the_hosts_clock_is_refused():
    with pytest.raises(TypeError, match="real time"):
        Coordinator(scripted((1, "A")), clock=lambda *_: None).start(ABC)
    assert Coordinator([DoingAtOnce("a", 1, min)], clock=print).start(ABC).done()


@pytest.mark.parametrize(
    "error", [NoVote("invalid", "no vote", 3, reply="hm"), Outage("no server")]
)
def test_an_agents_failure_can_come_back_from_another_process(error):
    back = pickle.loads(pickle.dumps(error))
    assert (type(back), str(back), vars(back)) == (type(error), str(error), vars(error))


def test_a_shallow_copy_has_the_same_agents_and_a_roster_of_its_own():
    agent = StaticAgent("a", 1, "A")
    panel = Coordinator([agent])
    twin = copy.copy(panel)
    twin.add_agent(StaticAgent("b", 2, "B"))
    assert twin.agents[0] is agent
    assert (panel.decide()["winner"], twin.decide()["winner"]) == ("A", "B")
