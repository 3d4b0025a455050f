"""The parts of a reply that have a syntax: thinking blocks and JSON."""

import json
import re
from typing import Any

_THINKING = re.compile(r"[<\[](/?)(?:think|thinking|thought|reasoning)[>\]]", re.I)
_KEYS = (
    *("vote", "final_answer", "verdict", "answer", "choice", "decision", "winner"),
    *("label", "score", "rating"),
)
# Found without parsing, so that JSON inside prose, or cut off, is seen too.
_FIELD = re.compile(
    rf"""[{{,]\s{{0,40}}+ ["'](?P<key>{"|".join(_KEYS)})["'] \s{{0,9}}:\s{{0,9}}
    (?P<value> "(?:[^"\\]|\\.){{0,4000}}+" | '[^']{{0,400}}+' | \[[^\[\]]{{0,4000}}+\]
             | [\w.+-]{{1,40}}+(?=\s{{0,9}}[,}}]) )?""",
    re.I | re.VERBOSE,
)
_OPENS_WITH_REASON = re.compile(r'(?:```(?:json)?\s{0,9})?\{\s{0,40}"reason')


def spoken(reply: str) -> str:
    """Drop thinking, closed or not. A lone closing tag ends thinking that had no start."""
    if reply.startswith("{") and json_object(reply):
        return reply.strip()
    kept: list[str] = []
    start, thinking = 0, False
    for tag in _THINKING.finditer(reply):
        if not thinking and tag[1]:
            kept.clear()
        elif not thinking:
            kept.append(reply[start : tag.start()])
        start, thinking = tag.end(), not tag[1]
    return "".join(kept if thinking else [*kept, reply[start:]]).strip()


def parse_json(text: str) -> Any:
    """Return the value that ``text`` spells, or None."""
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None


def json_object(text: str) -> dict[str, Any]:
    """Return the object that is the whole of ``text``, fenced or not, keys in lower case."""
    text = text.strip().strip("`").removeprefix("json").lstrip()
    found = parse_json(text) if text.startswith("{") else None
    return {key.lower(): value for key, value in (found or {}).items()}


def json_votes(text: str) -> list[Any]:
    """Return the values of the best-named vote field; None for one that is cut off."""
    whole = json_object(text)
    fields = [(key, value) for key, value in whole.items() if key in _KEYS]
    for found in () if fields else _FIELD.finditer(text):
        raw = found["value"] or ""
        value = raw[1:-1] if raw.startswith("'") else parse_json(raw)
        fields.append((found["key"].lower(), value))
    if not fields:
        return [None] if not whole and _OPENS_WITH_REASON.match(text) else []
    best = min((key for key, _ in fields), key=_KEYS.index)
    return [value for key, value in fields if key == best]
