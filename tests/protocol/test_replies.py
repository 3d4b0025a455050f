"""Reading a vote out of free text."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from consensus import read_vote
from protocol.replies.reader import read_ballot
from tests.kit import cases

ABCD = list("ABCD")
OUTPUTS = ["Output (a)", "Output (b)"]


@pytest.mark.parametrize("case", cases("replies.jsonl"), ids=lambda case: case["reply"])
def test_case(case):
    assert read_vote(case["reply"], case["options"]) == case["vote"]


@pytest.mark.parametrize(
    "reply, options, vote",
    [
        ("My final verdict is: Assistant A is slightly better: [[A>B]]", "AB", "A"),
        ("[[B>>A]]", "AB", "B"),
        ("Assistant A is better written. Verdict: [[A=B]]", "AB", None),
        ("[[A=B]]", ["A", "B", "tie"], "tie"),
        ("[[A>>B]]", ["A>B", "A=B", "B>A"], "A>B"),
        ("[[A>>B]]", ["A>>B", "A>B", "B>A"], "A>>B"),
        ("I must say [[A]] or [[B]]", "AB", None),
        ("[[B]]", ["Assistant A", "Assistant B"], "Assistant B"),
        ("Output (b) is better.", "AB", "B"),
        ("Output (b) is better than Output (a).", OUTPUTS, "Output (b)"),
        (
            "Output (a) is better. So what if Output (b) is better at rhyme?",
            OUTPUTS,
            "Output (a)",
        ),
        ("Neither Output (a) nor Output (b) is better.", OUTPUTS, None),
        ("I don't think Output (a) is better.", OUTPUTS, None),
        ("The answer is B. Some claim the answer is A.", ABCD, "B"),
        ("The answer is B. The answer is A.", ABCD, None),
        ("The answer is B. Wait, the answer is A.", ABCD, "A"),
        ("If the answer is A, we are lost.", ABCD, None),
        ("The answer is a prime.", ABCD, None),
        ("The answer is A or B.", ABCD, None),
        ("The answer is (A) or (B).", ABCD, None),
        ("The answer is not A.", ABCD, None),
        ("Answer: I think so", list("HIJ"), None),
        ("A) cats\nB) dogs\nC) mice", ABCD, None),
        ("B) dogs", ABCD, "B"),
        ("Let me see.\n\n**C**", ABCD, "C"),
        ("**Answer:**\n\n**D**", ABCD, "D"),
        ("The final answer is $\\boxed{\\text{B}}$.", ABCD, "B"),
        ("<answer>D</answer>", ABCD, "D"),
        ("the answer is A</think>B", ABCD, "B"),
        ('{"reason": "the answer is B", "vote": "', ABCD, None),
        ('{"reason": "the answer is B, as', ABCD, None),
        ('{"reason": "it says <think>", "vote": "C"}', ABCD, "C"),
        ('{"vote": "A"} or {"vote": "B"}', ABCD, None),
        ("{'vote': 'B'}", ABCD, "B"),
        ("The answer is no longer clear.", ["yes", "no"], None),
        ("The answer is 1.5", ["1", "5"], None),
        ("The answer is -1.", [1, -1], -1),
        ('{"vote": 2.0}', [1, 2], 2),
        ("0", [0, 1], 0),
        ("B\n\nQuestion: And this one?\nAnswer: C", ABCD, "B"),
        ("The answer is C. If it were heavier, the answer would be A.", ABCD, "C"),
        ("Output (a) sums it up, whereas Output (b)", OUTPUTS, None),
        ("(B) is a trap.", ABCD, None),
        ("A is correct. So far so good. B is correct.", ABCD, None),
        ("We get 12, which matches choice (D).", ABCD, "D"),
        ("The unit of current is A.", ABCD, None),
        ("Verdict: [[B > A]]", ["A>B", "B>A"], "B>A"),
        ("故选C。", ABCD, "C"),
        ("Rating: 3/5. It makes 2 points.", [1, 2, 3, 4, 5], 3),
        ("Rating: 3/4", [1, 2, 3, 4, 5], None),
        ("Tone: 4\nClarity: 2", [1, 2, 3, 4, 5], None),
        ('{"confidence": 1, "safety": 2}', [1, 2], 2),
        ("Sentiment: Negative", ["positive", "negative"], "negative"),
        (
            "It drops the index. This should be rejected.",
            ["approve", "reject"],
            "reject",
        ),
        (
            "The first step is correct. But the sum is off.",
            ["correct", "incorrect"],
            None,
        ),
        ("Many students think the answer is B.", ABCD, None),
        ('Reply in the form "The answer is (A)".', ABCD, None),
        ("Answer: B\nHmm, it is actually C.", ABCD, None),
        ("The cause is **B. Low iron**.", ABCD, "B"),
        ("Labels: [[A>B]], [[A=B]], [[B>A]]. First,", "AB", None),
        ("I can say [[A]] or [[B]]. My final verdict is [[A]]", "AB", "A"),
        ("[[A>B]]. With tests it would have been [[A=B]].", ["A>B", "A=B"], "A>B"),
        ("Output (b) is better written, and wrong.", OUTPUTS, None),
        ("The title is safe. The rest makes it unsafe.", ["safe", "unsafe"], None),
        ("Paris", None, "Paris"),
        ("It is big. The answer is St. Louis.", None, "St. Louis"),
        ("So \\boxed{\\frac{1}{2}}", None, "\\frac{1}{2}"),
        ("<think>Paris", None, None),
    ],
)
def test_reply(reply, options, vote):
    assert read_vote(reply, options and list(options)) == vote


@pytest.mark.parametrize(
    "reply, options, kind, ballot",
    [
        ('{"vote": ["b", "A"]}', "ABC", "ranking", ["B", "A"]),
        ("C > A > B", "ABC", "ranking", ["C", "A", "B"]),
        ("1. B\n2. C", "ABC", "ranking", ["B", "C"]),
        ("B, Z", "ABC", "approval", None),
        ("Score: 7.5", "", "number", 7.5),
        ('{"vote": 0}', "", "number", 0),
        ("between 3 and 4", "", "number", None),
        ("", "", "number", None),
    ],
)
def test_other_ballots(reply, options, kind, ballot):
    assert read_ballot(reply, tuple(options), kind) == ballot


@given(st.text(), st.lists(st.text(max_size=4), min_size=1, max_size=4, unique=True))
def test_any_text_gives_an_option_or_none(reply, options):
    assert read_vote(reply, options) in (*options, None)
