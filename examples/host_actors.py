"""A host's own pykka actors vote and observe by protocol messages alone."""

import pykka

from consensus import Bus, Call, CoordinatorActor, StartVote, Topics, Vote

bus, topics = Bus(), Topics("council")


class Citizen(pykka.ThreadingActor):
    """Votes its own mind, then joins the leader."""

    def __init__(self, name, opinion):
        super().__init__()
        self.name, self.opinion = name, opinion
        bus.subscribe(topics.agent(name), self.actor_ref)

    def on_receive(self, message):
        if isinstance(message, Call):  # START_VOTE or RETRY
            choice = next(iter(message.tallies), self.opinion)
            vote = Vote(message.vote_id, message.round, self.name, choice)
            bus.publish(topics.coordinator, vote)


class Reporter(pykka.ThreadingActor):
    """Waits for the RESULT or ABORT."""

    news = pykka.ThreadingFuture()

    def on_receive(self, message):
        self.news.set(message)


for seat in (("north", "bridge"), ("south", "tunnel"), ("east", "ferry")):
    Citizen.start(*seat)
bus.subscribe(topics.results, Reporter.start())
CoordinatorActor.start(bus, topics, {"north": 4, "south": 3, "east": 2})

bus.publish(topics.coordinator, StartVote("crossing", ("bridge", "tunnel", "ferry")))
print(Reporter.news.get(timeout=30))
pykka.ActorRegistry.stop_all()
