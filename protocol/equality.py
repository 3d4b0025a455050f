"""When two answers are the same answer."""

import re
import reprlib
import sys
import unicodedata
from collections.abc import Callable, Hashable
from decimal import Decimal
from fractions import Fraction
from typing import Any

from protocol.arithmetic import check_number
from protocol.messages import Choice

Normalize = Callable[[Any], Hashable]

NUMBER = re.compile(
    r"[-+]?(?:(?:[1-9]\d{0,2}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|\.\d+)(?:e[-+]?\d{1,4})?",
    re.IGNORECASE,
)
_BARE = re.compile(r"[A-Za-z0-9]+|-?[0-9]+\.[0-9]+")  # with nothing to take off
_ZERO_PADDED = re.compile(r"[-+]?0\d")
# Bounded, so that every fraction is cheap to reduce and fits in a float.
_FRACTION = re.compile(r"([-+]?(?:0|[1-9]\d{0,99}))/([1-9]\d{0,99})")

# Not NFKC, which would turn 2² into 22.
_LOOKALIKES: dict[int, int | str] = {
    **{wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)},
    **dict.fromkeys(map(ord, "\u00a0\u2007\u2009\u202f\u3000"), " "),
    **dict.fromkeys(map(ord, "\u2010\u2011\u2212"), "-"),
    **dict.fromkeys(map(ord, "\u00ad\u061c\u2060\ufeff"), ""),
    **dict.fromkeys([*range(0x200B, 0x2010), *range(0x202A, 0x202F)], ""),
    **dict.fromkeys(range(0x2066, 0x206A), ""),
    ord("’"): "'",
}
_WRAPPED = re.compile(
    r"""(\*{1,3}|`|"|'|\${1,2}) (?P<marked> (?:(?!\1).)+ ) \1
    | [“«「‘] (?P<quoted> [^“«「‘]+ ) [”»」']
    | \\[(\[] (?P<formula> (?:(?!\\[)\]]).)+ ) \\[)\]]
    | \\boxed\{ (?P<boxed> (?:(?!\\boxed).)+ ) \}
    | \( (?P<label> [^\W\d]+ | \d ) \)
    | \[? (?P<letter> [A-Z] ) [)\]]
    | (?P<sentence> .*[^.] ) [.。]
    | (?P<exclaimed> .*[^\W\d]{2} ) !  # 5! and n! are factorials
    """,
    re.VERBOSE,
)
_MOST_WRAPPERS = 6
_LATEX_SPELLINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\\(?:left|right|displaystyle)(?![a-z])|\\[,;!]", ""),
        (r"\A–(?=\.?\d)", "-"),
        (r"\A-?[¼-¾⅐-⅞]\Z", lambda found: unicodedata.normalize("NFKC", found[0])),
        (r"\A(-?\d+)⁄(\d+)\Z", r"\1/\2"),
        (r"(?<=\d)\^ ?(?:\\circ|\{\\circ\})", "°"),
        (r"\\pi(?![a-z])", "π"),
        (r"\\(?:text(?:bf|it|rm)?|math(?:rm|bf|it)|mbox) ?\{([^{}]*)\}", r"\1"),
        (r"\\[dtc]frac", r"\\frac"),
        (r"\\frac ?(\d) ?(\d)", r"\\frac{\1}{\2}"),
        (r"^ ?(-?) ?\\frac ?\{(-?\\?\w+)\} ?\{(\d+|[a-z])\} ?$", r"\1\2/\3"),
        (r"(\^|_|\\sqrt) ?\{(\w)\}", r"\1\2"),
        (r"\{(,)\}|\\([%$ ])", r"\1\2"),
    )
]
_SPACED_SYMBOL = re.compile(r" ?([-+*/^=<>()\[\]{}]) ?")
_SPACED_COMMA = re.compile(r" ?, ?")


def plain(value: Any) -> Choice:
    """Return ``value`` as built-in text, a number or a bool, which JSON can hold."""
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, bool):
        return value
    if getattr(value, "shape", None) == ():  # a scalar of numpy or the like
        value = value.item()
        if isinstance(value, str | bool):
            return value
    try:
        number = check_number(value, "it")
    except TypeError:
        raise TypeError(f"{reprlib.repr(value)} is not text or a number") from None
    if not -sys.float_info.max <= number <= sys.float_info.max:
        raise ValueError("the number is too large")
    return number if isinstance(number, int) else float(number)


def same_answer(answer: Choice) -> Decimal | Fraction | str:
    """Return a key that ignores case, spacing, markup and a number's spelling.

    A number with a leading zero is a code, such as a postcode, and stays text.
    """
    text = str(answer)
    if not _BARE.fullmatch(text):
        text = unwrapped(text)
        if not text.isascii() or "\\" in text or "{" in text:
            for spelling, replacement in _LATEX_SPELLINGS:
                text = spelling.sub(replacement, text)
        text = _SPACED_SYMBOL.sub(r"\1", unwrapped(text))
    if NUMBER.fullmatch(text) and not _ZERO_PADDED.match(text):
        return Decimal(text.replace(",", ""))
    if fraction := _FRACTION.fullmatch(text):
        return Fraction(int(fraction[1]), int(fraction[2]))
    return unicodedata.normalize("NFC", _SPACED_COMMA.sub(",", text).casefold())


def exact_answer(answer: Choice) -> str:
    """Return a key that ignores only surrounding space: for versions, symbols and code."""
    return str(answer).strip()


def comparing(normalize: str | None) -> Normalize:
    """Return the key for a way of comparing answers, as a file or an option names it."""
    if normalize not in (None, "exact"):
        raise ValueError(f'normalize must be "exact" or left out, not {normalize!r}')
    return exact_answer if normalize else same_answer


def sort_key(answer: Choice) -> tuple[bool, Decimal | Fraction | str, str]:
    """Order open answers: numbers by value, then text."""
    key = same_answer(answer)
    return isinstance(key, str), key, repr(answer)


def to_number(answer: Choice) -> int | float:
    """Return the number that ``answer`` is or spells. Whole numbers become ints.

    A fraction is refused, since the rating 3/5 does not mean 0.6.
    """
    text = unwrapped(str(answer))
    if not NUMBER.fullmatch(text):
        raise ValueError(f"{reprlib.repr(answer)} is not a number")
    exact = Decimal(text.replace(",", ""))
    number = float(plain(exact))
    return int(exact) if exact == exact.to_integral_value() else number


def legible(text: str) -> str:
    """Return ``text`` with look-alike characters made plain, and invisible ones dropped."""
    return text if text.isascii() else text.translate(_LOOKALIKES)


def unwrapped(text: str) -> str:
    """Return ``text`` on one line, without the markup, quotes or full stop around it."""
    if _BARE.fullmatch(text):
        return text
    text = " ".join(legible(text).split())
    for _ in range(_MOST_WRAPPERS):
        wrapped = _WRAPPED.fullmatch(text)
        if not wrapped or not (inside := wrapped[wrapped.lastgroup or 0].strip()):
            break
        text = inside
    return text
