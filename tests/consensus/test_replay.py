"""Items that look alike are replayed once, and only if they are alike."""

from consensus import evaluate


def test_the_same_answers_from_other_voters_are_another_vote():
    votes = [(1, "a", "x"), (1, "b", "y"), (2, "b", "x"), (2, "c", "y")]
    scores = evaluate(votes, {1: "y", 2: "x"}, {"a": 1, "b": 3, "c": 1})
    assert scores["panel"]["accuracy"] == 1


def test_the_same_tie_is_broken_by_each_items_own_options():
    votes = [
        {"item": item, "voter": voter, "vote": vote, "options": options}
        for item, options in ((1, '["x", "y"]'), (2, '["y", "x"]'))
        for voter, vote in (("a", "x"), ("b", "y"))
    ]
    assert evaluate(votes, {1: "x", 2: "y"})["panel"]["accuracy"] == 1
