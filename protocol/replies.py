"""Reading the vote in a model's free-text reply, without guessing.

Thinking is removed first. Then the first of these rules that applies has the last word:

1. The whole reply is an option.
2. It has a JSON field for the vote.
3. It marks a final answer: "Final answer: X", "[[X]]", "[[A>B]]", "<answer>X</answer>".
4. It states an answer: "The answer is X", "Verdict: X", "I choose X", "\\boxed{X}".
5. It prefers one: "X is better", "X is the correct answer".
6. It opens with an option, or ends with one on a line of its own or as "... is (X)".

Under 4 and 5, statements that disagree give no vote unless the last is a correction or
a conclusion. Every repeat in a pattern is bounded, so the time is linear.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from protocol.answers import check_options, to_number
from protocol.labels import Labels, labels_for
from protocol.messages import BallotKind, Choice

_THINKING = re.compile(r"[<\[](/?)(?:think|thinking|thought|reasoning)[>\]]", re.I)
_NEXT_QUESTION = re.compile(r"\n(?:\*\*)?(?:Question|Q)(?: \d{1,3})?:")
_KEYS = ("vote", "final_answer", "verdict", "answer", "choice", "decision", "winner")
_VALUE = r"""("(?:[^"\\]|\\.){0,4000}+"|'[^']{0,400}+'|\[[^\[\]]{0,4000}+\]|[\w.+-]{1,40}+(?=\s{0,9}[,}]))"""
_FIELD = rf"""[{{,]\s{{0,40}}+["'](?P<key>{"|".join(_KEYS)})["']\s{{0,9}}:\s{{0,9}}{_VALUE}?"""
_JSON_FIELD = re.compile(_FIELD, re.I)

_NOUN = (
    r"(?:answer|verdict|vote|decision|choice|winner|judge?ment|conclusion|recommendation"
    r"|rating|score|ranking|(?:correct|best|right|better|closest) (?:option|output|response|one))"
)
_IS = r"[*_ ]{0,3}(?:(?:to (?:the|this) question |here )?(?:is|would be|should be|must be)\b[*_]{0,2}(?: therefore)? ?:?|[:：]|\n)"
_FINAL = re.compile(
    rf"\bfinal {_NOUN}{_IS}|<(?:answer|vote|verdict)>|最终(?:答案|结果|投票)[是为:：]{{1,2}}",
    re.I,
)
_STATED = re.compile(
    rf"\b{_NOUN}{_IS}|\bI(?:'d|'ll| would| will)? (?:choose|pick|select|prefer|recommend"
    r"|go with|vote(?: for| to)?)\b:?|(?:答案|结果|投票|选择)[是为:：]{1,2}|\b(?:ответ|вердикт) ?[:—-]"
    r"|(?P<boxed>\\boxed\{)",
    re.I,
)
_BRACKETS = re.compile(r"\[\[([^\[\]\n]{1,200})\]\]")
_COMPARISON = re.compile(r"(\w{1,20}) ?(>>?|<<?|=) ?(\w{1,20})")
_PREFERRED = re.compile(
    r" is (?:the )?(?:(?:slightly|clearly|much|significantly|overall) )?"
    r"(?:better|best|preferred|preferable|superior|winner|(?:correct|right)(?= answer| option| choice|\.))\b"
    r"(?! (?:at|in|on|with|when|only) (?!(?:general|\w{1,12} the (?:given )?instruction)))",
    re.I,
)
_CLOSING = re.compile(r"\b(?:is|to option) (?=\(\w\)\.?$)")
_DOUBT = re.compile(
    r"(?:\b(?:if|whether|not|neither|nor|unless|suppose|assume|wrong|incorrect|maybe|perhaps)\b|n't\b)"
    r"[^.,:;!?\n]{0,40}$|\bor\W{0,3}$",
    re.I,
)
_SETTLES = re.compile(
    r"\b(?:therefore|thus|hence|overall|so|wait|actually|correction|mistake|conclusion"
    r"|finally|ultimately|instead)\b",
    re.I,
)
_OPEN_ANSWER = re.compile(
    r"[\s*]{0,9}([^\n]{1,400}?)(?:</\w{1,9}>|\.?\*{0,2}\.?(?:[ \t]{0,9}(?:\r?\n|$)|(?<=\.)(?<![A-Z]\.)(?<![A-Z][a-z]\.) (?=[A-Z])))"
)
_BOXED = re.compile(r"\\boxed\{((?:[^{}]|\{[^{}]{0,200}+\}){1,200}+)\}")

Found = tuple[int, Any]  # where a statement is, and what it names; None if no option


def read_vote(reply: str, options: Iterable[Choice] | None = None) -> Choice | None:
    """Return the option that ``reply`` chose, or None. Without options, its answer."""
    if not isinstance(reply, str):
        raise TypeError(f"reply must be a string, not {type(reply).__name__}")
    choice: Choice | None = read_ballot(
        reply, check_options(options, "choice"), "choice"
    )
    return choice


def read_ballot(reply: str, options: Sequence[Choice], kind: BallotKind) -> Any:
    """Return the choice, number or list of options that ``reply`` gives, or None."""
    text, labels = _spoken(reply), labels_for(*options)
    if kind in ("ranking", "approval"):
        return _as_list(_open_answer(text), labels)
    if options:
        return _option(text, labels)
    answer = _open_answer(text)
    if isinstance(answer, (list, dict)):
        answer = json.dumps(answer, ensure_ascii=False)
    try:
        return to_number(answer) if kind == "number" else answer
    except ValueError:
        return None


def read_reason(reply: str) -> str:
    """Return the ``reason`` of a reply in JSON, or nothing."""
    reason = (_json_object(_spoken(reply)) or {}).get("reason")
    return reason.strip() if isinstance(reason, str) else ""


def _spoken(reply: str) -> str:
    """Drop thinking, closed or not. A lone closing tag ends thinking that had no start."""
    if reply.startswith("{") and _json_object(reply) is not None:
        return reply.strip()
    kept: list[str] = []
    start, thinking = 0, False
    for tag in _THINKING.finditer(reply):
        if not thinking:
            kept = [] if tag[1] else kept
            kept.append("" if tag[1] else reply[start : tag.start()])
        start, thinking = tag.end(), not tag[1]
    return "".join(kept + ([] if thinking else [reply[start:]])).strip()


def _json_object(text: str) -> dict[str, Any] | None:
    text = text.strip().strip("`").removeprefix("json").lstrip()
    found = _loads(text) if text.startswith("{") else None
    return {k.lower(): v for k, v in found.items()} if isinstance(found, dict) else None


def _loads(text: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None


def _json_votes(text: str) -> list[Any]:
    """Return the values of the best-named vote field; None for one that is cut off."""
    fields = [
        (key, value)
        for key, value in (_json_object(text) or {}).items()
        if key in _KEYS
    ]
    for found in () if fields else _JSON_FIELD.finditer(text):
        raw = found[2] or ""
        fields.append(
            (found["key"].lower(), raw[1:-1] if raw[:1] == "'" else _loads(raw))
        )
    best = min((key for key, _ in fields), key=_KEYS.index, default=None)
    if best is None and re.match(r'(?:```(?:json)?\s{0,9})?\{\s{0,40}"reason', text):
        return [None]
    return [value for key, value in fields if key == best]


def _agreed(values: list[Any]) -> Any:
    return values[0] if all(value == values[0] for value in values) else None


def _option(text: str, labels: Labels) -> Choice | None:
    if (option := labels.whole(text)) is not None:
        return option
    if values := _json_votes(text):
        named = [None if v is None else _label(str(v), labels) for v in values]
        choice: Choice | None = _agreed(named)
        return choice
    # A base model may run on into questions of its own, and answer those too.
    for part in _NEXT_QUESTION.split(text):
        if final := sorted(_final(part, labels), key=lambda found: found[0]):
            choice = final[-1][1]
            return choice
        for rule in (_stated, _preferred):
            if found := list(rule(part, labels)):
                return _settled(part, found)
    return _at_the_edge(text, labels)


def _label(text: str, labels: Labels) -> Choice | None:
    """Read a field that should hold just an option, or a comparison such as A>>B."""
    for name in (text, text.replace(">>", ">")):
        if (option := labels.whole(name)) is not None:
            return option
    if pair := _COMPARISON.fullmatch(text.strip()):
        return labels.whole({">": pair[1], "<": pair[3], "=": "tie"}[pair[2][0]])
    return labels.at(text, 0)


def _asserted(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """Yield the matches that are not inside a condition or a denial."""
    for found in pattern.finditer(text):
        if not _DOUBT.search(text, max(found.start() - 50, 0), found.start()):
            yield found


def _final(text: str, labels: Labels) -> Iterator[Found]:
    for cue in _asserted(_FINAL, text):
        option = labels.at(text, cue.end())
        # "My final verdict is that ..." leaves the choice to the other rules.
        if option is not None or _declines(text, cue.end(), labels):
            yield cue.start(), option
    for marked in _BRACKETS.finditer(text):
        option = _label(marked[1], labels)
        if (
            option is not None
            or _COMPARISON.fullmatch(marked[1])
            or len(marked[1]) == 1
        ):
            doubted = _DOUBT.search(text, max(marked.start() - 8, 0), marked.start())
            yield marked.start(), None if doubted else option


def _declines(text: str, start: int, labels: Labels) -> bool:
    """Say whether a statement refuses to pick, or picks more than one."""
    refusal = r"\W{0,6}(?:none|neither|either|both|unclear|unknown|(?:a )?tie)\b"
    hedge = rf"{labels.pattern}\s?(?:,? ?(?:or|and)\b|[,/?])"
    return bool(re.compile(f"{refusal}|{hedge}", re.I).match(text, start))


def _stated(text: str, labels: Labels) -> Iterator[Found]:
    for cue in _asserted(_STATED, text):
        option = labels.at(text, cue.end())
        if (
            option is not None
            or not cue["boxed"]
            and _declines(text, cue.end(), labels)
        ):
            yield cue.start(), option


def _preferred(text: str, labels: Labels) -> Iterator[Found]:
    subject = re.compile(rf"(?<!\w){labels.pattern}$", re.I)
    for cue in _asserted(_PREFERRED, text):
        found = subject.search(text, max(cue.start() - 80, 0), cue.start())
        if found and not _DOUBT.search(text, max(found.start() - 4, 0), found.start()):
            yield cue.start(), labels.named(found)


def _settled(text: str, found: list[Found]) -> Any:
    end, last = found[-1]
    dissent = [start for start, option in found if option not in (None, last)]
    return None if dissent and not _SETTLES.search(text, dissent[-1], end) else last


def _at_the_edge(text: str, labels: Labels) -> Choice | None:
    lines = text.splitlines() or [""]
    first, last = labels.opening(text), labels.whole(lines[-1])
    # Several lines that each open with an option are a list of them, not a choice.
    if first is not None and any(
        labels.opening(n) not in (None, first) for n in lines[1:]
    ):
        return None
    if last is not None and any(labels.whole(n) not in (None, last) for n in lines):
        return None
    for cue in _asserted(_CLOSING, lines[-1]):
        last = labels.whole(lines[-1][cue.end() :])
    return _agreed([option for option in (first, last) if option is not None] or [None])


def _open_answer(text: str) -> Any:
    if values := _json_votes(text):
        answer = _agreed(values)
        return (answer.strip() or None) if isinstance(answer, str) else answer
    if marked := _BOXED.findall(text) or [said for _, said in _after(_FINAL, text)]:
        return marked[-1].strip() or None
    if stated := list(_after(_STATED, text)):
        return _settled(text, stated)
    return text or None


def _after(pattern: re.Pattern[str], text: str) -> Iterator[Found]:
    for cue in _asserted(pattern, text):
        if (answer := _OPEN_ANSWER.match(text, cue.end())) and answer[1].strip():
            yield cue.start(), answer[1].strip()


def _as_list(answer: Any, labels: Labels) -> list[Choice] | None:
    if isinstance(answer, str):
        parts = re.split(
            r"[>,\n]", re.sub(r"(?m)^ {0,4}(?:\d{1,3}[.)]|-) ", "", answer)
        )
        answer = _loads(answer) or [part for part in parts if part.strip()]
    if answer is None:
        return None
    entries = answer if isinstance(answer, list) else [answer]
    options = [labels.whole(str(entry)) for entry in entries]
    return None if None in options else [o for o in options if o is not None]
