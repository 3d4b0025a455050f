"""``simulate``: a vote among any agents, with seeded faults and a virtual clock."""

import random
from collections.abc import Iterable, Mapping
from functools import lru_cache
from numbers import Integral
from typing import Any

from actors.agents.base import Agent
from actors.panel import Panel
from protocol.arithmetic import Weight, check_share, check_weight
from protocol.machine import VoteMachine, start_vote
from protocol.rules import Rules
from simulation.network import Faults, Network
from simulation.run import Run
from simulation.virtual_vote import VirtualVote

_PLAIN = frozenset({str, int, float, bool, type(None)})
_NO_FAULTS = Faults()
_UNUSED = random.Random(0)  # seeding one takes as long as a round does

# Checking the settings takes as long as a whole vote, and a sweep repeats them.
_shared_rules = lru_cache(maxsize=256, typed=True)(Rules)


def simulate(  # pylint: disable=too-many-arguments
    agents: Iterable[Agent],
    options: Iterable[Any] | None = None,
    seed: int = 0,
    delay: float = 0,
    drop: float = 0,
    duplicate: float = 0,
    crash: float = 0,
    *,
    question: str = "",
    data: Mapping[str, Any] | None = None,
    weights: Mapping[str, Weight] | None = None,
    truth: Any = None,
    strict: bool = True,
    **settings: Any,
) -> Run:
    """Hold one vote in virtual time. ``settings`` are the fields of ``Rules``.

    ``seed`` decides the faults, which ``Faults`` describes. ``truth`` is the right
    answer, for a sweep's accuracy. An agent's exception is raised unless ``strict=False``.
    """
    if not isinstance(seed, (int, Integral)):
        raise TypeError(f"seed must be a whole number, not {seed!r}")
    is_plain = _PLAIN.issuperset(map(type, settings.values()))
    rules = (_shared_rules if is_plain else Rules)(strict=strict, **settings)
    seating = Panel(agents, rules).seating(weights)
    call = start_vote(rules, str(seed), options, question, data)
    if (delay, drop, duplicate, crash) == _NO_FAULTS:
        network = Network(_NO_FAULTS, _UNUSED)
    else:
        # The model that made the agents has probably drawn from Random(seed) too. With
        # the same draws, the faults would be correlated with the agents' opinions.
        rng = random.Random(f"faults {seed}")
        network = Network(_check_faults(delay, drop, duplicate, crash), rng)
    machine = VoteMachine(rules, seating.roster, call)
    return VirtualVote(machine, seating.agents, network).run(truth)


def _check_faults(delay: Any, drop: Any, duplicate: Any, crash: Any) -> Faults:
    return Faults(
        delay=float(check_weight(delay, "delay")),
        drop=float(check_share(drop, "drop")),
        duplicate=float(check_share(duplicate, "duplicate")),
        crash=float(check_share(crash, "crash")),
    )
