"""Taking secrets out of text that will be kept: an error, or a traceback.

The text may be long and hostile, so no pattern here looks far ahead and then fails.
"""

import os
import re
from urllib.parse import quote

_BLANK = "***"
_CLOSERS = "'\"\\)]}>,.;:"  # what a sentence or a repr puts after a value

_SECRET_VARIABLE = re.compile(
    r"KEY|TOKEN|SECRET|PASSW|PASSPHRASE|CREDENTIAL|_(PASS|PWD|AUTH)$", re.IGNORECASE
)
_SHORTEST_SECRET = 8  # anything shorter is a placeholder such as "none" or "ollama"

_URL = re.compile(
    r"""
    (?P<scheme> (?P<quote>["'])? \b[a-z][a-z0-9+]{0,30} :\\?/\\?/ )
    (?P<rest>
        (?: [\w.-]{1,64} : (?!\d+\b) [^\n@/]{1,64} @ )?     # a password may have spaces
        (?: (?! (?P=quote) [,:)\]}] ) \S )+
    )
    """,
    re.VERBOSE | re.IGNORECASE,
)
_BARE_QUERY = re.compile(r"(?<=\?)[\w.%\[\]-]+=\S*")
_BARE_LOGIN = re.compile(r"""(?<![^\s'"])[\w.-]+:(?!\\?/)[^\s'"]+(?=@\w)""")

# How the name of a secret ends: "x-api-key" and "accessToken", but not "max_tokens".
_NAME = r"""
    (?: pass(?:word|wd|phrase) | secret | token | credentials? | signature
      | (?P<header> authorization | cookie )
      | (?: api | access | secret | private ) [ ]? key s?
      | (?: (?<![a-z]) | (?-i:(?<=[a-z])(?=[A-Z][a-z])) ) (?: key|pass|pwd|auth|sig|jwt )
    )
"""
_NAMED = re.compile(
    rf"""
    (?P<flag> --[\w-]{{0,40}}? | \(b?["'][\w-]{{0,40}}? )?
    (?P<name> {_NAME} )
    (?P<link>
        (?: \\{{0,3}}["']\]? )? [ \t]{{0,8}} (?: => | [=:] ) [ \t]{{0,8}}
      | (?(flag) (?: ["'],[ ]? | [ ] ) | (?!) )
    )
    (?: (?P<open> b? (?P<quote> \\{{0,3}}["'] ) ) (?: (?!(?P=quote)) (?:\\.|.) )*
      | (?P<value> \[ [^\]\n]* | \( [^)\n]* | (?(header) [^\r\n]+ | \S+ ) )
    )
    """,
    re.VERBOSE | re.IGNORECASE,
)
# These names are also ordinary words: "missing key: name", "unexpected token: <".
_ORDINARY_NAME = re.compile(
    r"key|token|pass|auth|signature|credentials?", re.IGNORECASE
)
_ORDINARY_WORD = re.compile(r"\W*(?:[A-Z]?[a-z_]{1,15}|\d{1,4})?\W*")

_SCHEME = re.compile(r"\b(basic|bearer)([ \t]+)([\w.~+/=-]+)", re.IGNORECASE)
_AFTER_BEARER = re.compile(r"(?:[a-z]{1,7}|auth[a-z]+|credentials?|required)\.?")

_KNOWN_SHAPE = re.compile(
    r"""
      \b (?: sk- | gsk_ | xai- | hf_(?=[a-zA-Z]{30}) | gh[pousr]_ | github_pat_
           | xox[a-z]- | AIza | AKIA ) [\w*-]{8,}
    | \b eyJ [\w.-]{20,}                                # a JSON web token
    | \b S[UAO] [A-Z2-7]{56} \b                         # a NATS seed
    | -----BEGIN [A-Z ]{1,20} PRIVATE[ ]KEY----- [^-]*
    """,
    re.VERBOSE,
)


def redact(text: str) -> str:
    """Return ``text`` with ``***`` for each secret. Cut it short only afterwards."""
    for secret in _environment_secrets():
        text = text.replace(secret, _BLANK)
    text = _KNOWN_SHAPE.sub(_BLANK, text)
    text = _URL.sub(_redact_url, text)
    text = _BARE_QUERY.sub(lambda query: _blank(query[0]), text)
    text = _BARE_LOGIN.sub(_BLANK, text)
    text = _SCHEME.sub(_redact_scheme, text)
    return _NAMED.sub(_redact_named, text)


def _environment_secrets() -> list[str]:
    """Return them longest first, since one may hold another."""
    names = filter(_SECRET_VARIABLE.search, list(os.environ))
    values = (os.environ.get(name, "").strip() for name in names)
    spellings = {
        spelling
        for value in values
        if len(value) >= _SHORTEST_SECRET
        for spelling in (value, repr(value)[1:-1], quote(os.fsencode(value), safe=""))
    }
    return sorted(spellings, key=len, reverse=True)


def _blank(value: str) -> str:
    return _BLANK + value[len(value.rstrip(_CLOSERS)) :]


def _redact_url(url: re.Match[str]) -> str:
    address, mark, query = url["rest"].partition("?")
    if "@" in query and re.search("[:@]", address):
        # Either the password has a "?" or the query has an "@", so no part is safe.
        return url["scheme"] + _blank(url["rest"])
    login, at, place = address.rpartition("@")
    if at and (":" in login or not login.endswith("/")):  # not a path's "/@name"
        address = f"{_BLANK}@{place}"
    return url["scheme"] + address + mark + (query and _blank(query))


def _redact_scheme(found: re.Match[str]) -> str:
    scheme, space, word = found.groups()
    prose = _ORDINARY_WORD if scheme.lower() == "basic" else _AFTER_BEARER
    return found[0] if prose.fullmatch(word) else scheme + space + _blank(word)


def _redact_named(found: re.Match[str]) -> str:
    lead = (found["flag"] or "") + found["name"] + found["link"]
    value = found["open"] or found["value"]
    if _is_prose(found):
        return found[0]
    if found["open"]:
        return lead + value + _BLANK
    return lead + (value[0] + _BLANK if value[0] in "[(" else _blank(value))


def _is_prose(found: re.Match[str]) -> bool:
    start = found.start("name")
    return bool(
        found["link"].strip() == ":"
        and found.string[start - 1 : start] == " "
        and _ORDINARY_NAME.fullmatch(found["name"])
        and len(value := found.string[found.end("link") : found.end()]) < 24
        and _ORDINARY_WORD.fullmatch(value)
    )
