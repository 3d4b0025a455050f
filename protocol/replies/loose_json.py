"""JSON objects as models write them: with comments, lost commas, or cut off.

The libraries for this (json-repair, json5) turn ``\\frac`` into a form feed and 3.10
into 3.1, or complete a value that was cut off. Here a value keeps its spelling.
"""

import json
import re
from dataclasses import dataclass

import msgspec

OBJECT_START = r"""(?<![\w\\])\{\s{0,200}+(?:["'][^"'\n]{1,60}["']|[a-z_]{3,30})[ ]?:"""

_KEY = r"""(?:"[^"\n]{0,60}"|'[^'\n]{0,60}'|\w{1,60})[ ]{0,9}:"""
_AFTER_VALUE = r"[ \t]{0,40}+(?:[,}\]\r\n]|//|/\*|\#|\Z)"
_TOKEN = re.compile(
    rf"""(?P<opening>[{{\[]) | (?P<closing>[}}\]])
    | (?P<comment> (?://|\#)[^\n}}]* | /\*.*?(?:\*/|\Z) )
    | (?P<key>{_KEY})
    # Models leave inner quotes unescaped, and forget the last one before the next key.
    | (?P<string> (?P<quote>["']) (?>\\.|.)*?
        (?: (?P=quote)(?={_AFTER_VALUE}|[ ]"\w{{1,60}}":)
          | (?=\n[ \t]{{0,40}}"\w{{1,60}}":) | (?P<cut>\Z) ) )
    | (?P<word> [^\s,] (?:(?![ ]/[/*]|[ ]\#)[^,{{}}\[\]\n])*+ )
    """,
    re.VERBOSE | re.DOTALL,
)
# JSON's own escapes, but for those that begin a LaTeX command, as \t begins \times.
_ESCAPE = re.compile(
    r"""(?P<json> (?:\\u[0-9a-fA-F]{4})+ | \\["\\/]
        | \\(?! t(?:imes|ext|heta|frac|riangle|ilde|(?:anh?|au|op?)(?![a-z]))
              | n(?:abla|otin|(?:eq?|eg|u)(?![a-z])) | r(?:ho|ight|angle|ceil|floor) )[tnr] )
    | \\'""",
    re.VERBOSE,
)
_STRICT = msgspec.json.Decoder(dict[str, msgspec.Raw])
_WORD_BREAK = re.compile(r"[_-]|(?<=[a-z])(?=[A-Z])")


@dataclass(frozen=True, slots=True)
class JsonObject:
    """An object's top-level fields, as they are spelt, and where it stands in a text.

    A field's name is in lower-case words. Its value is empty if it was cut off, or
    was given twice with a difference.
    """

    fields: dict[str, str]
    start: int
    end: int
    is_closed: bool


def read_object(text: str, start: int = 0) -> JsonObject:
    """Read the object whose brace is at ``start``."""
    given: dict[str, list[str]] = {}
    name, depth, nested, end = "", 0, start, len(text)
    for token in _TOKEN.finditer(text, start):
        kind = token.lastgroup
        if kind == "opening":
            depth += 1
            nested = token.start() if depth == 2 else nested
        elif kind == "closing":
            depth -= 1
            if depth == 0:
                end = token.end()
                break
            if depth == 1 and name:
                given[name].append(text[nested : token.end()])
        elif depth == 1 and kind == "key":
            name = _WORD_BREAK.sub(" ", token[0].strip("\"' :")).lower()
            given.setdefault(name, [])
        elif depth == 1 and name and kind != "comment":
            is_cut = token["cut"] is not None or kind == "word" and token.end() == end
            given[name].append("" if is_cut else token[0].strip())
    fields = {
        name: values[0] if len(set(values)) == 1 else ""
        for name, values in given.items()
    }
    return JsonObject(fields, start, end, is_closed=depth == 0)


def strict_field(text: str, name: str) -> str:
    """Return a field as it is spelt, if ``text`` is valid JSON that names it once."""
    if not text.startswith("{") or text.count(f'"{name}"') != 1:
        return ""
    try:
        return bytes(_STRICT.decode(text).get(name, b"")).decode()
    except (ValueError, RecursionError, msgspec.DecodeError):
        return ""


def text_of(value: str) -> str:
    """Return what a field's value says: a string decoded, and null as nothing."""
    if not value.startswith(('"', "'")):
        return "" if value in ("null", "None") else value
    return _ESCAPE.sub(_unescape, value[1:].removesuffix(value[0])).strip()


def _unescape(escape: re.Match[str]) -> str:
    return str(json.loads(f'"{escape[0]}"')) if escape["json"] else "'"
