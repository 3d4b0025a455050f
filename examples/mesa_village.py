"""A Mesa model holds a vote in each step, while members join and leave."""

import mesa

from consensus import Coordinator, FollowerAgent

CROPS = ["wheat", "barley", "beans"]


class Farmer(mesa.Agent):
    """Has a seat on the council, weighted by land."""

    def __init__(self, model):
        super().__init__(model)
        land, crop = self.random.randint(1, 9), self.random.choice(CROPS)
        self.seat = FollowerAgent(f"farmer {self.unique_id}", land, crop)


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
