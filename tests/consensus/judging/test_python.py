"""``batch`` and ``abatch``."""

import asyncio
import sys

import pandas
import polars
import pytest

from consensus import (
    Agent,
    Coordinator,
    FunctionAgent,
    Outage,
    StaticAgent,
    VoteEnded,
    abatch,
    batch,
    read_journal,
)
from tests.kit import Scripted, run

ASKING = {"template": "Is {{ n }} even?", "options": ["yes", "no"]}


class Even(Agent):
    """Reads the row."""

    async def respond(self, call):
        return "no" if call.data["n"] % 2 else "yes"


def panel(**settings):
    return Coordinator([Even("even", 2), StaticAgent("yes", 1, "yes")], **settings)


def test_mappings_come_back_as_dicts():
    judged = batch(panel(), ({"id": n, "n": n} for n in range(3)), **ASKING)
    assert [(r["id"], r["n"], r["winner"]) for r in judged] == [
        (0, 0, "yes"),
        (1, 1, "no"),
        (2, 2, "yes"),
    ]


def test_pandas_keeps_its_index_and_types():
    frame = pandas.DataFrame({"n": [4, 5, 6], "status": [1, 2, 3]}, ["x", "x", "z"])
    frame["kind"] = pandas.Categorical(["p", "q", "p"])
    judged = batch(panel(), frame, **ASKING)
    assert judged[["n", "kind"]].equals(frame[["n", "kind"]])
    assert list(judged["winner"]) == ["yes", "no", "yes"]
    assert list(judged["input.status"]) == [1, 2, 3]
    some = batch(panel(), frame.set_axis([7, 8, 9]), sample=2, **ASKING)
    assert len(some) == 2 and list(some.index) == [n + 3 for n in some["n"]]


def test_polars_comes_back_as_polars():
    judged = batch(panel(), polars.DataFrame({"id": [10, 11], "n": [1, 2]}), **ASKING)
    assert judged.select("id", "winner").rows() == [(10, "no"), (11, "yes")]


def test_both_work_in_a_running_loop_and_side_by_side():
    async def notebook():
        shared = panel()
        both = (abatch(shared, [{"n": n}] * 3, **ASKING) for n in (1, 2))
        return *await asyncio.gather(*both), batch(shared, [{"n": 3}], **ASKING)

    assert [rows[0]["winner"] for rows in asyncio.run(notebook())] == [
        "no",
        "yes",
        "no",
    ]


def test_a_coordinator_keeps_its_rules_subscribers_and_journal(tmp_path):
    mine, events = panel(journal=tmp_path / "j", threshold=0.9, max_rounds=2), []
    mine.subscribe(events.append)
    (row,) = batch(mine, [{"n": 1}], **ASKING)
    assert (row["status"], row["rounds"]) == ("forced", 2)
    assert sum(isinstance(event, VoteEnded) for event in events) == 1
    assert [vote["question"] for vote in read_journal(tmp_path / "j")] == ["Is 1 even?"]
    assert "respond" not in vars(mine.agents[0])
    assert mine.decide(["yes", "no"], data={"n": 2})["winner"] == "yes"


def test_an_agent_that_reads_the_row_is_asked_again_when_any_cell_changes(tmp_path):
    reader = Scripted("reader", 1, "yes")
    reader.signature = "one"
    for note in ("a", "a", "b"):
        batch(Coordinator([reader]), [{"question": "?", "note": note}], tmp_path / "j")
    assert [call.data["note"] for call in reader.calls] == ["a", "b"]
    assert len(reader.endings) == 2


def test_a_hung_agent_meets_the_panels_deadline():
    (row,) = run(abatch(Coordinator([Scripted("a", 1, "!hang")]), [{"question": "?"}]))
    assert (row["status"], row["missing"]) == ("open", "a: timeout (no answer in 5 s)")


def test_an_outage_is_logged_and_the_answers_are_returned(log):
    async def judge(question):
        if question == "2":
            raise Outage("no credit")
        return "yes"

    rows = [{"question": str(n)} for n in range(4)]
    judged = batch(Coordinator([FunctionAgent("a", 1, judge)]), rows, concurrency=1)
    assert [row["status"] for row in judged] == ["decided"] * 2 + ["open"] * 2
    assert log == ["stopped: agent 'a' is down: no credit"]


def test_strict_raises_an_agents_error():
    strict = Coordinator([Scripted("a", 1, "!error")], strict=True)
    with pytest.raises(RuntimeError, match="out of order"):
        batch(strict, [{"question": "?"}] * 20)


def test_a_cancel_reaches_the_calls_in_flight():
    agent = Scripted("a", 1, "!hang")

    async def impatient():
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(1):
                await abatch(Coordinator([agent]), [{"question": "?"}] * 20)
        await asyncio.sleep(60)

    run(impatient())
    assert len(agent.calls) == agent.cancelled == 8


@pytest.mark.parametrize(
    "arguments, settings, message",
    [
        (([], [{"n": 1}]), {}, "panel must be a Coordinator"),
        ((None, ["text"]), {}, "a mapping for each row"),
        ((None, [{"n": 1}]), {"concurency": 2}, "concurency"),
        ((None, [{"n": 1}]), {"sample": 0}, "sample must be"),
        ((None, [{"n": 1}]), {"max_cost": -1}, "max_cost must not be negative"),
    ],
)
def test_a_mistake_is_named(arguments, settings, message):
    given, rows = arguments
    with pytest.raises((TypeError, ValueError), match=message):
        batch(panel() if given is None else given, rows, **ASKING, **settings)


def test_two_panel_files_may_each_have_a_module_of_one_name(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    for vote in ("yes", "no"):
        folder = tmp_path / vote
        (folder / "my_words").mkdir(parents=True)
        (folder / "my_words" / "votes.py").write_text(f"VOTE = {vote!r}")
        (folder / "my_judges.py").write_text(
            "from my_words.votes import VOTE\ndef judge(question): return VOTE"
        )
        (folder / "p.toml").write_text(
            '[[agents]]\nid = "a"\nkind = "python"\ncallable = "my_judges:judge"'
        )
    for vote in ("yes", "no", "yes"):
        (row,) = batch(tmp_path / vote / "p.toml", [{"question": "Well?"}])
        assert row["winner"] == vote
