"""A person at the terminal as a voter."""

import io

from consensus import Coordinator, HumanAgent


def test_a_rating_off_the_scale_is_asked_for_again(monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO("85\n3/5\n8.5/10 -- terse\n"))
    panel = Coordinator([HumanAgent("me", 1)], aggregator="average", scale=(1, 10))
    assert panel.decide()["winner"] == 8.5
    shown = capsys.readouterr().err
    assert "Scale: 1 to 10" in shown and shown.count("not a valid vote") == 2


def test_a_ranking_may_be_typed_in_any_case(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("b, z\nb, a, c\n"))
    panel = Coordinator([HumanAgent("me", 1)], aggregator="borda")
    assert panel.decide(["A", "B", "C"])["winner"] == "B"
