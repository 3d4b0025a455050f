"""Reading the vote in a model's free-text reply, without guessing.

Thinking is removed first. Then the first of ``_RULES`` that finds anything has the
last word. The phrases that the rules look for are in ``cues``.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from protocol.answers import check_options
from protocol.equality import to_number
from protocol.messages import LIST_BALLOTS, BallotKind, Choice
from protocol.replies import cues
from protocol.replies.labels import Labels, labels_for
from protocol.replies.markup import json_object, json_votes, parse_json, spoken

# Where a statement is, and the option that it names; None if it declines to name one.
Found = Iterator[tuple[int, Any]]


def read_vote(reply: str, options: Iterable[Choice] | None = None) -> Choice | None:
    """Return the option that ``reply`` chose, or None. Without options, its answer."""
    if not isinstance(reply, str):
        raise TypeError(f"reply must be a string, not {type(reply).__name__}")
    listed = check_options(options, "choice")
    choice: Choice | None = read_ballot(reply, listed, "choice")
    return choice


def read_ballot(
    reply: str,
    options: Sequence[Choice],
    kind: BallotKind,
    scale: tuple[float, float] | None = None,
) -> Any:
    """Return the choice, number or list of options that ``reply`` gives, or None."""
    text, labels = spoken(reply), labels_for(*options)
    if kind in LIST_BALLOTS:
        return _as_list(_open_answer(text), labels)
    if options:
        return _option(text, labels)
    answer = _open_answer(text)
    if isinstance(answer, (list, dict)):
        answer = json.dumps(answer, ensure_ascii=False)
    if kind != "number":
        return answer
    try:
        number = to_number(answer)
    except ValueError:
        return None
    return number if scale is None or scale[0] <= number <= scale[1] else None


def read_reason(reply: str) -> str:
    """Return the ``reason`` of a reply in JSON, or nothing."""
    reason = json_object(spoken(reply)).get("reason") if "{" in reply else None
    return reason.strip() if isinstance(reason, str) else ""


def _bare(text: str, labels: Labels) -> Found:
    """The whole reply is an option."""
    if (option := labels.whole(text)) is not None:
        yield 0, option


def _in_json(text: str, labels: Labels) -> Found:
    """JSON has a field for the vote, or else just one field that is an option."""
    if values := json_votes(text):
        named = [None if v is None else labels.in_field(str(v)) for v in values]
        yield 0, _agreed(named)
    elif fields := json_object(text):
        plain = (str(v) for key, v in fields.items() if not cues.DOUBTING.search(key))
        yield 0, _agreed([o for o in map(labels.whole, plain) if o is not None])


def _final(text: str, labels: Labels) -> Found:
    """It marks a final answer: "Final answer: X", "[[X]]", "[[A>B]]"."""
    found = list(_following(cues.FINAL, text, labels))
    for marked in cues.BRACKETED.finditer(text):
        option, inside = labels.in_field(marked[1]), marked[1].replace(" ", "")
        if option is not None or len(inside) == 1 or cues.COMPARISON.fullmatch(inside):
            if not cues.is_doubted(text, marked.start(), reach=20):
                is_one_of_two = text.startswith(" or ", marked.end())
                found.append((marked.start(), None if is_one_of_two else option))
    yield from sorted(found, key=lambda each: each[0])


def _stated(text: str, labels: Labels) -> Found:
    """It states an answer: "The answer is X", "Verdict: X", "I choose X"."""
    return _following(cues.STATED, text, labels)


def _preferred(text: str, labels: Labels) -> Found:
    """It prefers one: "X is better", "X is the correct answer"."""
    for cue in cues.asserted(cues.PREFERRED, text):
        found = labels.before(text, cue.start())
        if found and not cues.is_doubted(text, found.start(), reach=4):
            yield cue.start(), labels.named(found)


def _at_the_edge(text: str, labels: Labels) -> Found:
    """It opens with an option, or has one alone on its last line."""
    lines = text.strip().splitlines() or [""]
    for read, line in ((labels.opening, lines[0]), (labels.whole, lines[-1])):
        # Several such lines are a list of the options, not a choice among them.
        if read(line) is not None:
            yield 0, _agreed([o for o in map(read, lines) if o is not None])


def _in_a_field(text: str, labels: Labels) -> Found:
    """Its lines of the form "Name: X" all give one option."""
    named = [
        labels.whole(line[cue.end() :])
        for line in text.splitlines()
        if (cue := cues.FIELD_LINE.match(line)) and not cues.DOUBTING.search(cue[0])
    ]
    if options := [option for option in named if option is not None]:
        yield 0, _agreed(options)


def _concluded(text: str, labels: Labels) -> Found:
    """Its last sentence is an option or ends in "is X"; or the first of two does."""
    *earlier, last = cues.SENTENCE_END.split(text.strip())
    if (
        (option := labels.whole(last)) is not None
        and len(last) > 2
        and "\n" not in text
    ):
        yield len(text), option
    is_plain = len(earlier) == 1 and not cues.CONTRAST.search(text)
    rivals = labels.named_in(last) if is_plain else set()
    for sentence in [last, *earlier] if is_plain else [last]:
        for cue in cues.asserted(cues.CLOSING, sentence):
            option = labels.closing(sentence, cue.end())
            if option is not None and (sentence is last or rivals <= {option}):
                yield len(text), option


_RULES: tuple[Callable[[str, Labels], Found], ...] = (
    _bare,
    _in_json,
    _final,
    _stated,
    _preferred,
    _at_the_edge,
    _in_a_field,
    _concluded,
)


def _option(text: str, labels: Labels) -> Any:
    # A base model may run on into questions of its own, and answer those too.
    for part in [text] if json_object(text) else cues.NEXT_QUESTION.split(text):
        for rule in _RULES:
            if found := list(rule(part, labels)):
                option, doubt = _settled(part, found), cues.SECOND_THOUGHT.search(
                    part, found[-1][0]
                )
                # Second thoughts that name another option, but reach no new statement.
                withdrawn = doubt and labels.named_in(part[doubt.end() :]) - {option}
                return None if withdrawn and rule is not _in_json else option
    return None


def _following(pattern: re.Pattern[str], text: str, labels: Labels) -> Found:
    for cue in cues.asserted(pattern, text):
        if (option := labels.at(text, cue.end())) is not None:
            yield cue.start(), option
        # Other words, as in "my verdict is that ...", leave it to the later rules.
        elif cue.lastgroup != "boxed" and (
            cues.REFUSAL.match(text, cue.end()) or labels.hedged(text, cue.end())
        ):
            yield cue.start(), None


def _agreed(values: list[Any]) -> Any:
    return values[0] if values and values.count(values[0]) == len(values) else None


def _settled(text: str, found: list[tuple[int, Any]]) -> Any:
    """Return the last statement, if none differs or it is a correction or conclusion."""
    end, last = found[-1]
    dissent = [start for start, option in found if option not in (None, last)]
    settled = not dissent or cues.SETTLING.search(text, dissent[-1], end + len("final"))
    return last if settled else None


def _open_answer(text: str) -> Any:
    if values := json_votes(text):
        answer = _agreed(values)
        return (answer.strip() or None) if isinstance(answer, str) else answer
    if marked := cues.BOXED.findall(text) or [s for _, s in _said(cues.FINAL, text)]:
        return marked[-1].strip() or None
    if stated := list(_said(cues.STATED, text)):
        return _settled(text, stated)
    return text or None


def _said(pattern: re.Pattern[str], text: str) -> Found:
    for cue in cues.asserted(pattern, text):
        if (answer := cues.OPEN_ANSWER.match(text, cue.end())) and answer[1].strip():
            yield cue.start(), answer[1].strip()


def _as_list(answer: Any, labels: Labels) -> list[Choice] | None:
    if isinstance(answer, str):
        unnumbered = re.sub(r"(?m)^ {0,4}(?:\d{1,3}[.)]|-) ", "", answer)
        parts = [part for part in re.split(r"[>,\n]", unnumbered) if part.strip()]
        answer = parse_json(answer) or parts
    if answer is None:
        return None
    entries = answer if isinstance(answer, list) else [answer]
    options = [labels.whole(str(entry)) for entry in entries]
    return None if None in options else [o for o in options if o is not None]
