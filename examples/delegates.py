"""Committees on one bus each elect a delegate, and the delegates sit as a board."""

from consensus import Bus, Coordinator, RankedAgent, StaticAgent

# What each candidate would do on the board, and whom each committee's members prefer.
PLATFORMS = {"builder": "expand", "saver": "hold", "seller": "sell"}
COMMITTEES = {
    "engineering": [["builder", "saver"], ["builder", "seller"], ["saver", "builder"]],
    "finance": [["saver", "seller"], ["seller", "saver"], ["saver"], ["saver"]],
    "sales": [["builder"], ["builder", "seller"]],
}

bus, delegates = Bus(), []
for name, members in COMMITTEES.items():
    agents = [RankedAgent(f"member {n}", 1, likes) for n, likes in enumerate(members)]
    with Coordinator(agents, bus=bus, name=name) as committee:
        elected = committee.decide(list(PLATFORMS))["winner"]
    print(f"{name} sends the {elected}")
    delegates.append(StaticAgent(name, len(members), PLATFORMS[elected]))

with Coordinator(delegates, bus=bus, name="board") as board:
    print("The board will", board.decide(list(PLATFORMS.values()))["winner"])
