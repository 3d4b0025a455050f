"""Programs from the manual of 0.1.0 still run, and the files that it wrote still open."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from consensus import Coordinator, StaticAgent, evaluate, read_journal
from tests.kit import outcome, python, run
from tests.released import panels
from tests.test_docs import check_program

HERE = Path(__file__).parent
WRITTEN = json.loads((HERE / "journal1.json").read_text("utf-8"))  # as 0.1.0 read it


@pytest.mark.parametrize("page", sorted(HERE.glob("manual/*")), ids=lambda p: p.stem)
def test_the_released_manual(page, tmp_path):
    check_program(page.read_text("utf-8"), tmp_path)


@pytest.fixture(name="path")
def _path(tmp_path):
    return Path(shutil.copy(HERE / "journal1.db", tmp_path))


@pytest.fixture(name="calls")
def _calls(monkeypatch):
    """Mend the agents that failed, and list who is asked."""
    calls, respond = [], panels.Recorded.respond

    async def noting(agent, call):
        calls.append((call.round, agent.agent_id))
        return await respond(agent, call)

    monkeypatch.setattr(panels.Recorded, "healthy", True)
    monkeypatch.setattr(panels.Recorded, "respond", noting)
    monkeypatch.setattr(panels.Recorded, "signature", "recorded")
    return calls


def within(old, new):
    """Say whether ``new`` has all that ``old`` has."""
    if isinstance(old, dict):
        return all(within(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(within, old, new))
    return old == new


def is_whole(path):
    return within(WRITTEN, json.loads(json.dumps(list(read_journal(path)))))


def version(path):
    with closing(sqlite3.connect(path)) as db:
        return db.execute("PRAGMA user_version").fetchone()[0]


def test_an_old_journal_is_read_whole_without_being_changed(path):
    assert is_whole(path) and path.read_bytes() == (HERE / "journal1.db").read_bytes()


def test_an_old_journal_is_whole_after_its_migration(path):
    panels.panel("decided", path).close()
    assert version(path) == 2 and is_whole(path)


@pytest.mark.parametrize("written", WRITTEN, ids=lambda vote: vote["vote_id"])
def test_an_old_vote_repeats_no_answered_call(written, path, calls):
    vote_id = written["vote_id"]
    expected = {
        "decided by an outage": (("forced", "A", 3), [1, 2, 2, 2, 3, 3, 3]),
        "half done": (("decided", "A", 2), [2]),
    }
    for _ in range(2):
        result = run(panels.hold(panels.panel(vote_id, path), vote_id))
        if vote_id in expected:
            # Once the heaviest agent is heard, the others see tallies that are new to them.
            assert (outcome(result), [number for number, _ in calls]) == expected[
                vote_id
            ]
        else:
            assert (
                within(written["result"], json.loads(json.dumps(result))) and not calls
            )
        assert result["provisional"] is False


def test_an_old_answer_belongs_to_the_first_agent_that_takes_it(path, monkeypatch):
    run(panels.hold(panels.panel("decided", path), "decided"))
    monkeypatch.setattr(panels.Recorded, "signature", "another model")
    with pytest.raises(ValueError, match="setup of agent 'a0'"):
        run(panels.hold(panels.panel("argued", path), "argued"))


@pytest.mark.parametrize("statements", [3, 12, 30])
def test_a_migration_that_is_killed_leaves_the_old_journal(path, statements):
    script = f"""
import itertools, os, signal, sqlite3, sys
from tests.released import panels
seen, connect = itertools.count(), sqlite3.connect
def doomed(name, **settings):
    db = connect(name, **settings)
    db.execute("PRAGMA cache_size = 1")  # so that half of the work reaches the disk
    kill = lambda _: next(seen) == {statements} + 5 and os.kill(os.getpid(), signal.SIGKILL)
    db.set_trace_callback(kill if name else None)
    return db
sqlite3.connect = doomed
panels.panel("decided", sys.argv[1])
"""
    assert python("-c", script, path).returncode == -9
    assert version(path) == 1 and is_whole(path)
    panels.panel("decided", path).close()
    assert version(path) == 2 and is_whole(path)


def test_an_old_weight_file_scores_as_it_did():
    scores = evaluate(HERE / "votes.csv", HERE / "truth.csv", HERE / "weights1.json")
    assert (scores["panel"]["accuracy"], scores["panel"]["mean_calls"]) == (
        0.925,
        2.225,
    )


def test_old_weight_files_weigh_a_live_vote():
    def vote(name, opinions, **settings):
        fitted = json.loads((HERE / name).read_text("utf-8"))
        agents = [StaticAgent(voter, 1, said) for voter, said in opinions.items()]
        return Coordinator(agents, calibration=fitted, **settings).decide()

    labels = vote("weights1.json", {"a": "A", "b": "B", "c": "B"})
    assert labels["tallies"] == {"B": 2.3147, "A": 1.5342}
    ratings = vote("ratings1.json", {"a": 1, "b": 5}, aggregator="average")
    assert ratings["winner"] == pytest.approx((1.0396 + 5 * 0.0431) / 1.0827)
