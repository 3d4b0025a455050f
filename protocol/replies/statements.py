"""Collecting every place in which a judge gives a vote, or declines to."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from protocol.equality import legible
from protocol.replies import wording
from protocol.replies.cues import PREFERRED, find_cues
from protocol.replies.forms import Form, Named
from protocol.replies.hints import hints
from protocol.replies.loose_json import JsonObject, read_object, text_of
from protocol.replies.open_answers import OpenAnswer, unless_refusal
from protocol.replies.voice import Voice
from protocol.replies.wording import Force

# "...is better than B", "...beats B on style"
_AGAINST_ONE = wording.phrases(r"""[\w\ ]{0,40}?\b(?:than|edges\ out|beats|outperforms)
    (?P<on>(?:\ \w{1,12})?\ \S{1,12}\ (?:on|at|in|for)\ (?!th))?""")
_GAP = re.compile(r"[\s*]{0,9}")
_DEEPEST_VOTE = 2  # as in {"result": {"verdict": {"value": "pass"}}}
_COPIED_WORDS = 12


@dataclass(frozen=True, slots=True)
class Statement:
    """A vote at a place in the reply. It is None where the judge gave something else."""

    start: int
    force: Force
    vote: Any
    noun: str = ""


def collect(voice: Voice, form: Form) -> list[Statement]:
    """Return the judge's statements, in order."""
    found = [*_announced(voice, form), *_alone(voice.own, form)]
    for data in voice.objects:
        found += _in_json(data, form)
    if isinstance(form, Named):
        found += _preferred(voice.own, form)
    for start, vote in hints(voice.own, form):
        found.append(Statement(start, Force.HINTED, vote))
    grades = [each.vote for each in found if each.noun in wording.GRADES]
    if isinstance(form, Named) and any(grade is not None for grade in grades):
        # Beside a grade, "the answer" is the thing that was graded.
        found = [
            each
            for each in found
            if each.noun not in wording.ANSWERS or each.force > Force.STATED
        ]
    return sorted(found, key=lambda statement: statement.start)


def without_copies(
    found: list[Statement], voice: Voice, question: str
) -> list[Statement]:
    """Drop the statements that end a long run of the question's own words."""
    asked = " ".join(legible(question).split())

    def is_copied(start: int) -> bool:
        sentence = wording.sentence_after(voice.text, start).split()
        words = voice.text[max(start - 300, 0) : start].split() + sentence
        run = words[-max(_COPIED_WORDS, len(sentence)) :]
        return len(run) >= _COPIED_WORDS and " ".join(run) in asked

    return [statement for statement in found if not is_copied(statement.start)]


def _announced(voice: Voice, form: Form) -> Iterator[Statement]:
    """Yield what follows each cue. The vote itself may be in quotation marks."""
    objects = {data.start for data in voice.objects}
    for cue in find_cues(voice.own):
        if (gap := _GAP.match(voice.own, cue.end)) and gap.end() in objects:
            continue  # the JSON speaks for itself
        vote = form.at(voice.text, cue.end)
        if cue.is_everyday and isinstance(form, OpenAnswer):
            # Any words may be an open answer, so "I find that..." proves little.
            if vote and len(vote.split()) <= 3 and unless_refusal(voice.own):
                yield Statement(cue.start, Force.HINTED, vote)
        elif vote is not None or form.is_attempt(voice.text, cue.end, cue.promises):
            yield Statement(cue.start, cue.force, vote, cue.noun)


def _alone(own: str, form: Form) -> Iterator[Statement]:
    """Yield a vote that has the first or last line, or the last paragraph, to itself."""
    own = own.rstrip()
    before, _, paragraph = own.rpartition("\n\n")
    if "\n" in paragraph and (vote := form.whole(paragraph)) is not None:
        yield Statement(len(before), Force.HINTED, vote)
        return
    lines = own.lstrip().splitlines()
    votes = [form.whole(line) if len(line) < 200 else None for line in lines]
    # Several such lines are a list of the options, not a choice among them.
    if len({form.key(vote) for vote in votes if vote is not None}) == 1:
        if votes[0] is not None:
            yield Statement(0, Force.STATED, votes[0])
        if votes[-1] is not None and len(lines) > 1:
            force = Force.HINTED if lines[-2].endswith(":") else Force.STATED
            yield Statement(len(own) - len(lines[-1]), force, votes[-1])


def _preferred(own: str, form: Named) -> Iterator[Statement]:
    """Yield the X of "X is better"."""
    for cue in PREFERRED.finditer(own):
        found = form.ending.search(own, max(cue.start() - 80, 0), cue.start())
        if not found or not form.labels.options:
            continue
        if found[0].strip().isdigit() and len(form.labels.options) > 3:
            continue  # "5 is best" explains a scale
        lead = wording.sentence_before(own, found.start("name"))
        is_overall = own.startswith(" overall", cue.end())
        force = Force.CONCLUDED if is_overall else wording.force_of_sentence(lead)
        # Among many options, the better of two need not be the best.
        is_pairwise = len(form.labels.options) <= 3  # the third may be a tie
        against = _AGAINST_ONE.match(own, cue.start())
        is_partial = (
            force == Force.HINTED or against and (against["on"] or not is_pairwise)
        )
        if (
            wording.is_meant(lead)
            and not is_partial
            and own[cue.end() : cue.end() + 1] != "?"
        ):
            yield Statement(found.start("name"), force, form.meaning(found))


def _in_json(data: JsonObject, form: Form, depth: int = 0) -> Iterator[Statement]:
    """Yield the vote in an object's best-named fields. "vote" is the name that we ask for."""
    votes: dict[tuple[bool, Force], list[Any]] = {}
    for name, value in data.fields.items():
        force = wording.force_of_name(name)
        if force is None or force == Force.HINTED and isinstance(form, OpenAnswer):
            continue
        vote = form.flagged(name, value)
        vote = form.in_field(value) if vote is None else vote
        if vote is None and value.startswith("{"):
            is_wrapper = (
                force > Force.HINTED or name == "arguments" or len(data.fields) == 1
            )
            if is_wrapper and depth < _DEEPEST_VOTE:
                inner = replace(read_object(value), start=data.start)
                yield from _in_json(inner, form, depth + 1)
        elif vote is not None or _declines(name, force, text_of(value), form):
            votes.setdefault((name == "vote", force), []).append(vote)
    if votes:
        _, force = best = max(votes)
        vote, *others = votes[best]
        if others and (force == Force.HINTED or any(other != vote for other in others)):
            vote = None
        # It outranks no prose, since JSON that is quoted may look just the same.
        yield Statement(data.start, Force.STATED, vote)


def _declines(name: str, force: Force, text: str, form: Form) -> bool:
    is_promised = force >= Force.RULED or name == "answer"
    return form.is_attempt(text, 0, is_promised) if text else is_promised
