"""The places in a judge's own prose at which a vote is announced."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from protocol.replies import wording
from protocol.replies.forms import NUMERAL
from protocol.replies.wording import WHOLE, Force, phrases


@dataclass(frozen=True, slots=True)
class Cue:
    """Words at ``start`` after which, at ``end``, a vote may follow.

    Some ``promise`` one: if anything else follows, the judge has declined to vote.
    Some are ``everyday`` words, such as "the result is", which any working may have.
    ``noun`` is what the judge calls the vote, if anything.
    """

    start: int
    end: int
    force: Force
    promises: bool = False
    is_everyday: bool = False
    noun: str = ""


_ADVERB = r"""(?:\s(?:therefore|thus|then|still|clearly|definitely|indeed|actually|probably
    |(?:most\s)?likely|simply|obviously|ultimately|now|also
    |daher|somit|donc|quindi|portanto|entonces))?"""
_VOTE_NOUNS = wording.VERDICTS | wording.ANSWERS
_NOUNS = _VOTE_NOUNS | wording.REMARKS | wording.CANDIDATES | wording.TOTALS
# "Score (1-5):", "the answer to this question is", "## Verdict"
_NAME = phrases(
    rf"""\b(?P<noun>{"|".join(sorted(_NOUNS))})\b [*_]{{0,3}}
    (?: \ ?\([^()\n]{{1,40}}\) | \ \[\d\ ?[-–]\ ?\d+\] | ,?\ from\ \w+\ to\ \w+,?
      | \ on\ (?:a|the)\ [\w\ –-]{{0,16}}scale(?:\ (?:of|from)\ \d[\ to–-]{{1,4}}\d+)?
      | \ (?:to|for|of)\ (?:{WHOLE}|(?:the|this|your)\ question)(?:\ \w{{1,12}}(?=\ is))?
      | \ here | \ overall | \ finale? | \ corre[ct]?t[ea] )? [*_]{{0,3}}
    (?: (?P<colon>\ ?(?::|=>?|->|→|\||[–—]|-(?=\ ))) | (?P<heading>\ *\r?\n)
      | (?:(?<=^score)|(?<=^rating))(?=\ [\d.]{{1,4}}(?:/\d+)?\.?$)
      | \ (?:is|are|(?:would|should|must|will|has\ to)\ be|remains|stays|stands\ at|goes\ to
            |comes\ (?:out\ )?to|est|ist|es|é|è|lautet)\b[*_]{{0,2}}{_ADVERB}(?:\ ?:)? )"""
)

# The start of "Clarity - Score: 9"
_CRITERION = phrases(r"\W{0,9}(\w{3,20})\**\ ?[-–—:(|]\W{0,4}")

_I = rf"""\b(?:I|we)(?:'d|'ll|'m|\swould|\swill|\sam|\smust)?{_ADVERB}
    (?:\s(?:have|going)\sto)?\s"""
_A_SCORE_OF = r"(?:\san?\s(?:\w{1,9}\s)?(?:score|rating|grade)\sof)"
# "I'd go with"
_CHOOSING = rf"""{_I}(?: choose | chose | pick | select | prefer | favou?r | recommend | say
      | go(?:ing)?\s(?:with|for) | vot(?:e|ing)(?:\sfor|\sto)? | settle\son | side\swith
      | lean(?:ing)?\stowards?
      | (?:approve|accept)(?:\sof)?(?=\s)
      | rank(?:\sthem|\sthe\s\w{{1,12}})?(?:\sas(?:\sfollows)?)? )\b{_A_SCORE_OF}?:?
    | \b(?:best|strongest)\sto\s(?:worst|weakest)\)?:
    | ^on\sa\s(?:\d\ ?[-–]\ ?\d+\sscale|scale\s\w+\s\d[\ to–-]{{1,4}}\d+):"""
# "I would rate this summary a"
_GRADING = rf"""(?: {_I}(?:rat|giv|scor|grad|mark|call|label|classify|judg|award|assign
                           |consider|find|deem|put)(?:e|l?ing)?\b
        (?:\s(?:the|this)\s\w+(?=\sas\b)|\s{WHOLE}\b)?
      | \b{WHOLE}\s(?:deserves|earns|gets|merits|scores|receives|warrants)
      | \b{WHOLE}(?:'s|\sis)(?=\san?\s(?:solid\s)?\d|\sabout\s\d\d?/) )
    (?:\s(?:as|at)\b)? (?:{_A_SCORE_OF} | \s(?-i:an?)(?=\s[\w*]) )?"""
# "Actually, make that"
_AMENDING = r"""\b(?: (?:chang|revis|updat|lower|rais)\w{0,3}\s(?:my|the)\s\w{1,9}\sto
    | make\s(?:that|it)(?:\san?(?=\s\d))? | correction: | that\sleaves | left\swith | bottom\sline:
    | I(?:'m|\sam)\s(?:lowering|raising|changing|switching)(?:\sit)?\sto
    | I\smeant? | if\s(?:I\s(?:had|have)\sto|forced\sto)\s(?:pick|choose)(?:\sone)?,
    | (?:actually|wait|no),?\sit(?:'s|\sis|\sshould\sbe) )"""
_IN_CJK = r"""(?:答案|(?<!回)答|正确的?选项|结果|投票|选择|评分|得分|结论|判定|排名|排序)应?该?
      (?:[是为為:]|选(?!项)){1,2} | (?:[故应我题,]|应该|所以|因此)选(?!项)择?
    | 【答案】 | 정?답[은:] | (?:答え|正解)[は:]"""
_SENTENCE = phrases(rf"{_CHOOSING} | {_GRADING} | {_AMENDING} | (?P<cjk>{_IN_CJK})")

# "[[7]]", "[RESULT]", "<answer>"
_FINAL_MARK = phrases(r"""(?=\[\\?\[[^\[\],\n]{1,200}\]\\?\])
    | \[(?:result|verdict|answer|score)\] | (?:最终\w{2}|总分)[是为:]{1,2}
    | <(?:final_)?(?: answer | vote | verdict | score | rating | grade | ranking | decision
                    | winner | label | choice | result | approved | classification )>
    | <\|begin_of_box\|>""")
# A box, or GSM8K's "#### 12" where it cannot be a heading in Markdown.
_SOLUTION_MARK = phrases(
    r"""(?=\\(?:boxed|fbox)\ ?\{)
    | (?<!\#)\#{4}(?=\ ?[-$]?[\d.,/]{1,40}\ *$|\ [^\s:]{1,40}(?:(?<=\d)\ [a-z]+)?\s*\Z)"""
)

# The vote stands before this: "B is better", "B wins".
PREFERRED = phrases(rf"""
      \s(?:wins|is\s(?:my\s(?:pick|choice|vote)|(?:my|the)\sanswer)|gets\smy\svote)
      (?=\s?(?:[^\w\s]|$|overall|because|this))
    | \s(?:edges\sout|beats|outperforms|comes\sout\s(?:ahead|on\stop))\b
    | \sbest\s(?:captures|describes|explains|answers|fits|matches)\b
    | 更好 | 是?(?:对的|正确) | 最?符合题意 | \sлучше\b
    | (?:'s\s\w{{1,9}}|\s(?:answer|response|one))? {_ADVERB}
      \s(?:is|was|(?:provides|gives|offers|does|did)(?=\s(?:the|a)\s)){_ADVERB}\s(?:the\s|a\s)?\**
      (?:(?:slightly|much|far|significantly|overall|marginally|clear|only)\s)?
      (?: better | best | preferred | preferable | superior | stronger | strongest | winner
        | more\s\w{{1,12}}\soverall | (?:correct|right)(?=\s(?:answer|option|choice|because)|\**\.) )\b
      # and the claim ends there: "better written" or "better at rhyme" is partial praise
      (?= \ ?(?:[^\w\ -]|$) | \s\w{{1,12}}\s\w{{1,12}}\sthe\s(?:given\s)?instruction
        | \s(?:than|because|since|as|due|and|for\sth|of\sthe|overall|here|answer|option|choice
              |output|response|job|one\b) )""")


def find_cues(own: str) -> Iterator[Cue]:
    """Yield every cue that the judge means."""
    for found, lead in _meant(_NAME, own):
        is_label = found["colon"] or found["heading"]
        if cue := _label(found, lead) if is_label else _subject(found, lead):
            yield cue
    for found, lead in _meant(_SENTENCE, own):
        force = wording.force_of_sentence(lead)
        yield Cue(found.start(), found.end(), force, is_everyday=not found["cjk"])
    for found, lead in _meant(_FINAL_MARK, own):
        # In the middle of a sentence, a mark may be one that is talked about.
        is_aside = lead.rstrip(" *")[-1:].isalpha()
        force = Force.STATED if is_aside else Force.FINAL
        if _is_part(lead) and NUMERAL.match(own, found.end()):
            force = Force.HINTED
        yield Cue(found.start(), found.end(), force, promises=force == Force.FINAL)
    for found, _ in _meant(_SOLUTION_MARK, own):
        yield Cue(found.start(), found.end(), Force.RULED)


def _meant(pattern: re.Pattern[str], own: str) -> Iterator[tuple[re.Match[str], str]]:
    """Yield each match that is asserted, with the start of its sentence."""
    for found in pattern.finditer(own):
        if wording.is_meant(lead := wording.sentence_before(own, found.start())):
            yield found, lead


def _is_part(lead: str) -> bool:
    criterion = _CRITERION.fullmatch(lead)
    return bool(criterion and wording.force_of_name(criterion[1]) == Force.HINTED)


def _label(found: re.Match[str], lead: str) -> Cue | None:
    """Return the cue in "Final score:", or none in "Clarity score:"."""
    noun, clause = found["noun"].lower(), wording.last_clause(lead)
    force = wording.force_of_name(clause + noun)
    ends_a_sentence = (found["heading"] and len(lead.split()) > 2) or (
        noun in wording.TOTALS and any(map(str.isalpha, clause))
    )
    if force is None or force == Force.HINTED or _is_part(lead) or ends_a_sentence:
        return None
    promises = force >= Force.RULED and noun in _VOTE_NOUNS
    is_everyday = not promises and noun not in wording.ANSWERS
    return Cue(found.start(), found.end(), force, promises, is_everyday, noun)


def _subject(found: re.Match[str], lead: str) -> Cue | None:
    """Return the cue in "the answer is", which is as firm as its sentence."""
    noun, clause = found["noun"].lower(), wording.last_clause(lead)
    force = wording.force_of_name(clause + noun)
    if force is None or noun in wording.TOTALS:
        return None
    is_emphatic = noun in wording.ANSWERS or "my " in clause.lower()
    if force == Force.STATED or force == Force.RULED and not is_emphatic:
        force = wording.force_of_sentence(lead)
    promises = force >= Force.RULED and noun in _VOTE_NOUNS
    is_everyday = noun not in wording.ANSWERS
    return Cue(found.start(), found.end(), force, promises, is_everyday, noun)
