"""A SimPy model in which a late voter misses a deadline in model time."""

from concurrent.futures import Future

import simpy

from consensus import Coordinator, RuleAgent

env = simpy.Environment()


def later(hours, callback):
    """Call back after some model time."""
    env.timeout(hours).callbacks.append(lambda _: callback())


class Delegate(RuleAgent):
    """Votes by a letter, which takes some hours to arrive."""

    def __init__(self, agent_id, weight, opinion, hours):
        super().__init__(agent_id, weight, opinion)
        self.hours = hours

    def choose(self, call):
        letter = Future()
        later(self.hours, lambda: letter.set_result(self.initial_opinion))
        return letter


def meeting(council):
    """Open a vote, and let the model run on until it ends."""
    ended = env.event()
    council.start(["bridge", "ferry"]).add_done_callback(ended.succeed)
    result = (yield ended).result()
    late = [each["agent_id"] for each in result["history"][0]["missing"]]
    print(f"Hour {env.now:g}: {result['winner']} wins. Too late: {late}")


seats = [("town", 3, "bridge", 2), ("farm", 2, "bridge", 9), ("isle", 4, "ferry", 30)]
env.process(
    meeting(Coordinator([Delegate(*s) for s in seats], timeout=24, clock=later))
)
env.run()
