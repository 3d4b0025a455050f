"""A Mesa model holds a vote in each step, while members join and leave."""

import copy

import mesa

from consensus import Coordinator, FollowerAgent

CROPS = ["wheat", "barley", "beans"]


class Farmer(mesa.Agent):
    """Has a seat on the council, weighted by land."""

    def __init__(self, model):
        super().__init__(model)
        land, crop = self.random.randint(1, 9), self.random.choice(CROPS)
        name = f"farmer {model.steps}.{len(model.agents)}"
        self.seat = FollowerAgent(name, land, crop)


class Village(mesa.Model):
    """Chooses a crop each year."""

    def __init__(self, rng):
        super().__init__(rng=rng)
        self.council = Coordinator([Farmer(self).seat for _ in range(7)])

    def step(self):
        leaver = self.random.choice(list(self.agents))
        self.council.remove_agent(leaver.seat.agent_id)
        leaver.remove()
        self.council.add_agent(Farmer(self).seat)
        result = self.council.decide(CROPS, question=f"year {self.steps}")
        print(f"Year {self.steps}: {result['winner']} ({result['status']})")


village = Village(rng=1)
for _ in range(5):
    village.step()

# What if the barley growers had the land? A copy can tell, and leaves ours alone.
what_if = copy.deepcopy(village)
for farmer in what_if.agents:
    farmer.seat.weight = 100 if farmer.seat.initial_opinion == "barley" else 1
what_if.step()
village.step()
