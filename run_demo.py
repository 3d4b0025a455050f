"""Five weighted agents disagree about a database, and reach one decision."""

import argparse
import asyncio
import sys

from loguru import logger

from consensus import (
    Agent,
    Coordinator,
    FollowerAgent,
    PersuadableAgent,
    RankedAgent,
    StaticAgent,
    log_event,
)

OPTIONS = ["Postgres", "MongoDB", "SQLite"]

PANELS: dict[str, list[Agent]] = {
    # C leaves hopeless SQLite, which makes a tie; A's argument then persuades D.
    "argument": [
        StaticAgent("A", 0.3, "Postgres", reason="orders need transactions"),
        StaticAgent("B", 0.25, "MongoDB", reason="the schema changes every week"),
        RankedAgent("C", 0.2, ["SQLite", "Postgres", "MongoDB"]),
        PersuadableAgent("D", 0.15, "MongoDB"),
        RankedAgent("E", 0.1, ["MongoDB", "SQLite", "Postgres"]),
    ],
    "quick": [
        StaticAgent("A", 0.3, "Postgres"),
        RankedAgent("B", 0.25, ["Postgres", "MongoDB", "SQLite"]),
        FollowerAgent("C", 0.2, "SQLite"),
        PersuadableAgent("D", 0.15, "MongoDB"),
        StaticAgent("E", 0.1, "MongoDB"),
    ],
    "forced": [
        StaticAgent("A", 0.3, "Postgres"),
        StaticAgent("B", 0.25, "MongoDB"),
        StaticAgent("C", 0.2, "SQLite"),
        PersuadableAgent("D", 0.15, "MongoDB"),
        StaticAgent("E", 0.1, "SQLite"),
    ],
}


async def main() -> None:
    """Hold the vote that the command line picks, and log it."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ending", choices=PANELS, default="argument")
    ending = parser.parse_args().ending
    logger.remove()
    logger.add(sys.stdout, format="{message}")
    async with Coordinator(PANELS[ending]) as coordinator:
        coordinator.subscribe(log_event)
        await coordinator.run_vote(OPTIONS, question="Which database shall we use?")


if __name__ == "__main__":
    asyncio.run(main())
