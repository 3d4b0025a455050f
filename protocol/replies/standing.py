"""Which of a judge's statements stands."""

import re
from dataclasses import replace
from typing import Any

from protocol.replies import wording
from protocol.replies.forms import Form
from protocol.replies.statements import Statement
from protocol.replies.wording import Force

_CORRECTION_REACH = 600
# "The reply ends like this:" and the line below it, which may be a quotation.
_INTRODUCED = re.compile(r"(?: [^\s:]{1,20}+){3}:\**\s*\n.*+\Z")
_NEXT_QUESTION = re.compile(r"\n(?:\*\*)?(?:Question|Q)(?: \d{1,3})?:")


def standing_vote(statements: list[Statement], own: str, form: Form) -> Any:
    """Return the vote that stands when the judge has finished.

    A firmer statement or a correction replaces an earlier one. Any other disagreement
    is a conflict, unless it comes from a mere hint.
    """
    standing, *rest = _to_first_question(statements, own)
    is_contested = False
    for later in rest:
        has_vote = standing.vote is not None
        if _supersedes(later, standing, own, is_contested):
            standing, is_contested = later, False
        elif later.vote is None:
            is_grade = later.noun in wording.GRADES and later.force > Force.HINTED
            if later.force == standing.force or is_grade:
                standing, is_contested = later, is_contested or has_vote
        elif has_vote and form.key(later.vote) == form.key(standing.vote):
            standing = replace(standing, start=later.start)
        elif later.force > Force.HINTED or standing.force == Force.HINTED:
            standing = replace(standing, start=later.start, vote=None)
            is_contested = True
    if standing.vote is None or _is_withdrawn(standing, own, form):
        return None
    return standing.vote


def _supersedes(
    later: Statement, earlier: Statement, own: str, is_contested: bool
) -> bool:
    if later.force == Force.HINTED:
        return (
            earlier.vote is None and earlier.force == Force.STATED and not is_contested
        )
    since = max(earlier.start + 1, later.start - _CORRECTION_REACH)
    if wording.CORRECTION.search(own, since, later.start + 30):
        return True
    if later.force > earlier.force:
        is_ruled = earlier.force == Force.RULED and earlier.vote is not None
        return not (is_ruled and _INTRODUCED.search(own, since, later.start))
    if earlier.vote is not None or is_contested:
        return False
    # The earlier words gave no vote, as in "Final verdict: all in all, B is better".
    lead = wording.sentence_before(own, later.start)
    in_one_sentence = later.start - earlier.start <= len(lead)
    return in_one_sentence or later.force >= min(earlier.force, Force.CONCLUDED)


def _is_withdrawn(standing: Statement, own: str, form: Form) -> bool:
    """Say whether the judge goes on to doubt its vote, and reaches no other."""
    rest, key = own[standing.start :], form.key(standing.vote)
    if doubt := wording.CORRECTION.search(rest, 1):
        return form.mentioned(rest[doubt.start() :]) != {key}
    if standing.force < Force.RULED and wording.DOUBT.search(rest):
        return True
    # In the middle of a reply that was cut off, a vote may be for one part of several.
    is_amid = "\n" in own[: standing.start] and "\n" in rest
    if standing.force < Force.FINAL and is_amid and wording.UNFINISHED.search(rest):
        return True
    last_words = wording.sentence_before(rest, len(rest))
    if form.whole(last_words) is not None and form.mentioned(last_words) - {key}:
        return not _NEXT_QUESTION.search(rest)
    if standing.force > Force.HINTED:
        sentence = wording.sentence_after(rest, 0)
        contrast = wording.CONTRAST.search(sentence)
        rest = sentence[contrast.end() :] if contrast else ""
    elif standing.start and wording.CONTRAST.search(rest):
        return True
    return bool(form.mentioned(rest) - {key})


def _to_first_question(statements: list[Statement], own: str) -> list[Statement]:
    """Drop what a base model says when it runs on into questions of its own."""
    question = _NEXT_QUESTION.search(own, statements[0].start)
    if not question:
        return statements
    first = [each for each in statements if each.start < question.start()]
    # A firmer word after the question may mean that the judge was quoting a quiz.
    firmest = max(statements, key=lambda each: each.force)
    is_quiz = firmest.force >= Force.RULED and firmest.start > question.start()
    return [replace(firmest, vote=None)] if is_quiz else first
