"""The phrases by which a reply gives its answer, and those that take it back.

Every repeat here is bounded, so a search takes time in proportion to the text.
"""

import re
from collections.abc import Iterator


def _cue(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE | re.MULTILINE | re.VERBOSE)


_NOUN = r"""(?: answer | verdict | vote | decision | choice | winner | judge?ment
    | conclusion | recommendation | rating | score | ranking | label | classification
    | (?:correct|best|right|better|closest)\s(?:option|output|response|one) )"""
_IS = r"""[*_ ]{0,3}
    (?: (?:to\s(?:the|this|your)\squestion\s | here\s)?
        (?:is | (?:would|should|must)\sbe)\b [*_]{0,2} (?:\stherefore)? [ ]?:?
      | [:：\n] )"""

# The answer follows these.
FINAL = _cue(rf"""
      \b(?:final|overall)\s{_NOUN}{_IS}
    | <(?:answer|vote|verdict|score)> | \[RESULT\]
    | 最终(?:答案|结果|投票)[是为:：]{{1,2}} | 【答案】""")
STATED = _cue(rf"""
      \b{_NOUN}{_IS}
    | \bI(?:'d|'ll|\swould|\swill)?\s
      (?: (?:choose|pick|select|prefer|recommend|go\swith|vote(?:\sfor|\sto)?)\b:?
        | (?:rate|give|score|call|label|classify)\s(?:it|this(?:\s\w{{2,12}})?)(?:\s(?:as|an?))?\s )
    | (?:答案|结果|投票|选择|评分)[是为:：]{{1,2}} | [故应]选
    | \b(?:ответ|вердикт|оценка)[ ]?[:—-]
    | (?P<boxed>\\boxed\{{)""")
CLOSING = _cue(r"\b(?: is | be | to(?=\s(?:option|choice)) | matches )\s")
FIELD_LINE = _cue(r"^[-*\# ]{0,6} [a-z][a-z_ ]{2,24} [*]{0,2}:")

# The answer stands before this.
PREFERRED = _cue(r"""
      \swins\b | 更好 | \sлучше\b
    | \sis\s(?:the\s)? (?:(?:slightly|clearly|much|significantly|overall)\s)?
      (?: better | best | preferred | preferable | superior | winner | more\s\w{1,12}\soverall
        | (?:correct|right)(?=\s(?:answer|option|choice|because)|\.) )\b
      # and the claim ends there: "better written" or "better at rhyme" is partial praise
      (?= [ ]?(?:[^\w ]|$) | \s\w{1,12}\s\w{1,12}\sthe\s(?:given\s)?instruction
        | \s(?:than|because|since|as|due|and|for|overall|here|answer|option|choice|output
              |response|one)\b )""")

BRACKETED = re.compile(r"\[\\?\[([^\[\]\n]{1,200}?)\\?\]\\?\]")
BOXED = re.compile(r"\\boxed\{((?:[^{}]|\{[^{}]{0,200}+\}){1,200}+)\}")
COMPARISON = re.compile(r"(\w{1,20})(>>?|<<?|=)(\w{1,20})")
NEXT_QUESTION = re.compile(r"\n(?:\*\*)?(?:Question|Q)(?: \d{1,3})?:")
SENTENCE_END = re.compile(r"(?<=\w\w[.!])\s|(?<=[)*][.!])\s|\n")
# An open answer runs to the end of its sentence, which "St." and "U.S." do not end.
OPEN_ANSWER = re.compile(
    r"""[\s*]{0,9} ([^\n]{1,400}?)
    (?: </\w{1,9}>
      | \.?\*{0,2}\.? (?: [ \t]{0,9}(?:\r?\n|$)
                        | (?<=\.)(?<![A-Z]\.)(?<![A-Z][a-z]\.)[ ](?=[A-Z]) ) )""",
    re.VERBOSE,
)

REFUSAL = _cue(r"\W{0,6}(?:none|neither|either|both|unclear|unknown|(?:a\s)?tie)\b")
SECOND_THOUGHT = _cue(r"\b(?:wait|actually)\b")
CONTRAST = _cue(r"\b(?:but|however|though|although|yet|except)\b")
# Between two statements: a correction anywhere, or a conclusion that leads into the second.
SETTLING = _cue(r"""\b(?: wait | actually | correction | mistake | instead )\b
    | \b(?: therefore | thus | hence | overall | so | conclusion | final(?:ly)? | ultimately )\b
      [^.]{0,80}\Z""")
DOUBTING = _cue(
    r"""(?: n't | \b(?: if | whether | unless | suppose | assume | maybe | perhaps
    | not | no | never | neither | nor | cannot | nothing | wrong | incorrect | worse | worst
    | confidence ) )\b"""
)
_HEARSAY = r"""\b(?: (?:many|some|others|people|students|you|they|judge)\s(?:\w{1,9}\s)?
    (?:think|believe|says?|said|claim|argue|gave) | mistake\sis | tempting | although )\b"""
_DOUBT_BEFORE = _cue(rf"""(?:{DOUBTING.pattern}|{_HEARSAY}) [^.,:;!?\n]{{0,40}}\Z
    | \bor\W{{0,3}}\Z | \w\s["“](?:the\s)?\Z | \bwould\s(?:be|have\sbeen)\s\Z""")
_CONDITION_BEFORE = _cue(r"\bif\b[^.\n]{0,120}\Z")


def is_doubted(text: str, position: int, reach: int = 50) -> bool:
    """Say whether what stands at ``position`` is denied, conditional or one of two."""
    return bool(_DOUBT_BEFORE.search(text, max(position - reach, 0), position))


def asserted(cue: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """Yield the places where ``text`` uses a cue and means it."""
    for found in cue.finditer(text):
        start = found.start()
        supposed = "would be" in found[0] and _CONDITION_BEFORE.search(
            text, max(start - 130, 0), start
        )
        if not supposed and not is_doubted(text, start):
            yield found
