"""Messages as values."""

import copy
import pickle

import pytest

from consensus import Retry, StartVote
from tests.kit import hold, scripted


def test_two_kinds_of_message_are_never_equal():
    assert StartVote("v") == StartVote("v") != Retry("v")


def test_a_call_can_be_copied_but_not_changed():
    agents = scripted((1, "A"), (1, "B"))
    hold(agents)
    call = agents[0].calls[1]
    for same in (call, copy.deepcopy(call), pickle.loads(pickle.dumps(call))):
        assert same == call and same.previous == {"a0": "A", "a1": "B"}
        with pytest.raises(AttributeError):
            same.round = 9
        with pytest.raises(TypeError):
            same.previous.clear()
