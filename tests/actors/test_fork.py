"""A forked child and its parent share neither a journal's connection nor an event loop."""

import os

import pytest

from consensus import read_journal
from tests.kit import python

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


def test_a_child_that_outlives_its_parents_use_of_the_journal_loses_no_vote(tmp_path):
    script = """
import os, sys
from tests.kit import *
panel = Coordinator(scripted((1, "A")), journal=sys.argv[1])
panel.decide(ABC)
wait, go = os.pipe()
if not (child := os.fork()):
    os.read(wait, 1)
    for _ in range(50):
        panel.decide(ABC)
    os._exit(0)
panel.close()
os.write(go, b"x")
sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"""
    assert python("-c", script, tmp_path / "j").returncode == 0
    assert [vote["result"]["winner"] for vote in read_journal(tmp_path / "j")] == [
        "A"
    ] * 51


@pytest.mark.parametrize("leave", ["gc.collect(); os._exit(0)", "sys.exit()"])
def test_a_childs_clean_up_leaves_the_parents_loop_awake(leave):
    script = f"""
import gc, os, sys, time
import actors.runtime.spare
from tests.kit import *
panel = Coordinator(scripted((1, "A")))
panel.decide(ABC)
eventually(lambda: not actors.runtime.spare.spare.loop.is_running())
if not (child := os.fork()):
    {leave}
os.waitpid(child, 0)
# A loop that has lost its wake-up pipe hears of a new vote only at its next timer.
actors.runtime.spare.LINGER = 3600
for _ in range(20):
    time.sleep(0.001)
    print(panel.decide(ABC)["winner"], end="")
"""
    assert python("-c", script, timeout=30).stdout == "A" * 20
