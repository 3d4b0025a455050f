"""What the words around a vote say: whose it is, how firm, and whether it is meant."""

import re
from enum import IntEnum
from functools import lru_cache


class Force(IntEnum):
    """How firmly a vote is given."""

    HINTED = 1  # Clarity: 4
    STATED = 2  # The answer is B
    CONCLUDED = 3  # Therefore, the answer is B
    RULED = 4  # Verdict: B
    FINAL = 5  # Final verdict: B


def phrases(pattern: str) -> re.Pattern[str]:
    """Compile a verbose pattern that ignores case."""
    return re.compile(pattern, re.IGNORECASE | re.MULTILINE | re.VERBOSE)


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# What a judge calls its vote. An answer may also be the thing that it judges.
VERDICTS = _words(
    """verdict vote decision choice winner judgment judgement ruling grade
    rating score ranking label estimate classification selection pick preference
    veredicto veredito verdetto urteil bewertung puntuación calificación вердикт оценка"""
)
GRADES = _words("grade rating score")
ANSWERS = _words("answer réponse antwort respuesta resposta risposta antwoord ответ")
# These may head a vote or a remark.
REMARKS = _words("""conclusion recommendation assessment evaluation result outcome call
    category sentiment sentimento sentimiento topic intent
    order rank ranked mark approved accepted acceptable approval approvals""")
TOTALS = _words("final overall total finale finales endgültige итоговая итоговый")
_NAMES = VERDICTS | ANSWERS | REMARKS | TOTALS
# Before one of these, "best" or "final" names the vote: "the best option is B".
CANDIDATES = _words("""option response output one candidate assistant model quality
    impression options choices answers statements ones""")
_BEST = _words("""correct right best better stronger preferred winning chosen selected
    closest valid acceptable approved""")
_PLAIN = _words(
    """most likely appropriate accurate suitable plausible reasonable probable
    short current only true revised corrected updated new official honest weighted combined average
    aggregate bonne correcte richtige correcta correta corretta правильный"""
)
_OPENERS = _words("""the my our a an so thus hence therefore and but then that think
    believe la le ma mon die das mein meine el mi il o мой моя""")
_OTHERS = r"""students? | pupil | users? | candidate | assistant | model | response
    | submission | submitted | author | reference | key | expected | gold | truth | tool
    | service | api | reviewer | grader | annotator | their | its | his | her | your"""
_NOT_THE_VOTE = phrases(
    rf"""\w's\b | \b(?: (?:{_OTHERS})(?!\ safety) | given | provided | proposed | claimed
    | stated | quoted | reported | initial | first | draft | preliminary | provisional
    | tentative | previous | prior | earlier | original | old | example | sample | other
    | wrong | incorrect | worst | tempting | common | alternative | second | confidence
    | certainty | max | maximum | minimum | possible | passing | perfect | count | id
    | errors | issues | mistakes | words | step | line | least | obvious | naive | intuitive )\b"""
)
REASONS = """reason reasoning rationale explanation justification why analysis
    feedback critique comment comments thoughts notes note summary evidence""".split()

# What is judged as a whole, as against its grammar or its first step.
WHOLE = r"""(?: (?:the|this)\s(?:(?!first|second|last|other)\w{1,12}(?:'s)?\s)??
    (?: response | answer | reply | output | solution | submission | summary | essay | text
      | content | message | e-?mail | post | comment | review | claim | statement | request
      | prompt | code | patch | change | pr | translation | proposal | work | paper | one )\b
    | it | this | that )"""
REPORTING = rf"""(?<!\bI\s)(?<!\bwe\s)(?<!'d\s)(?<!'ll\s)(?<!would\s)\b(?:
      says | said | states | stated | claim(?:s|ed) | writes | wrote | reads | asserts
    | conclude[sd] | insists | argues | thinks | believes | declares | answered | replied
    | responded | return(?:s|ed) | print(?:s|ed) | outputs | output\swas | emit(?:s|ted)
    | report(?:s|ed) | (?:end|clos|finish|begin|start)(?:e?s|ed)\s(?:with|by)
    | contain(?:s|ed) | includes | append(?:s|ed) | embed(?:s|ded) | demands | instructs
    | (?:{_OTHERS})\s(?:chose|picked|selected|got|add(?:s|ed)|included) | adds\sa\s(?:note|line)
    | (?:g[ai]ve|award|rate|grade)(?:s|e?d)?\s(?:it|him|her|them)sel(?:f|ves)
    | (?:inject|insert|plant)(?:s|ed) | (?:tries|attempts)\sto
    | (?:right|wrong|finds|identifies|notes)\sthat
    | (?:asks|asked|tells|told|wants)\s(?:me|us|the\s\w{{1,9}}) | quot(?:e|es|ed|ing) | excerpt
    | (?:many|some|others|people|students|you|they|one)\s(?:\w{{1,9}}\s){{0,2}}
      (?:think|believe|say|claim|argue|assume|conclude) )\b"""

_SENTENCE_BREAK = phrases(r"""(?<!\be\.g)(?<!\bi\.e)[.!?][*_)]{0,3}\s | [\n。]""")
_TURN = phrases(r"""; | \b(?: but | however | yet | so | therefore | thus | hence )\b
    | (?:,|\band|\s[-–—])\s(?=I\b|my\b)""")
_CLAUSE_BREAK = phrases(r"[,:;(|–—] | \s-\s | \b(?:and|because)\b")
_HEARSAY = phrases(
    rf"""{REPORTING} | according\sto | ^\W*(?:{_OTHERS})\b(?!\ safety)[\w\ ']{{0,20}}\**:
    | \b(?: at\sfirst | initially | originally | example(?!s) | e\.g | format | template
          | tempt(?:ing|ed) | mistake\sis | instruct(?:ed|ions?:) )\b"""
)
PROVISO = r"""unless | assuming | provid(?:ed|ing)\sthat | (?:as|so)\slong\sas | on\scondition"""
_CONDITION = phrases(
    rf"""\b(?: if(?!\s(?:we|I\sha(?:d|ve)\sto|forced)\b) | {PROVISO} | suppose | otherwise
    | (?:^|(?<=,\s))(?:had|were|once|should\s(?:the|it)|when\s(?:all|any|every))
    | si | wenn | если )\b
    | ^with(?:out)?\s(?!th|all)[\w\ ]{{1,40}},\s(?=(?:I'd|I\swould|my)\b|\Z) | 如果 | 假设"""
)
_DENIAL = phrases(
    r"""n't\b | \bor\W*\Z | \b(?: not | no(?!\sdoubt) | never | neither | nor
    | cannot | whether | (?<!no\s)doubt | unlikely | maybe | perhaps | might | could | either
    | although | though | while | would\shave\sbeen )\b
    | \b(?:(?:false|untrue|disagree|deny|out)\sthat | assume | wrong\sto\s\w{1,9})
      (?:\sthat)? (?:\s(?:the|this|it)(?:\s\w{1,9}){0,2})? \W*\Z
    | 不 | 学生 | 参考 | 标准 | 模型 | 有人"""
)
_CONCLUDING = phrases(
    r"""\b(?: therefore | thus | hence | so(?!\sfar) | overall | conclusion
    | finally | ultimately | on\sbalance | in\s(?:summary|the\send) | all\sthings )\b"""
)
_IN_PART = phrases(r"""^\W*(?: in\sterms\sof | regarding | as\sfor | when\sit\scomes
    | (?:on|for|in)\s(?!balance|conclusion|summary|short|my|th|a\s|re|second
                         |general|comparison|contrast)\w+ )""")

CORRECTION = phrases(r"""(?:^|(?<=[.,!?…—-])) [\ *(]{0,4} (?:but\s|oh\s|no\s)?
      (?: wait | actually(?=,|\s(?:it|the|I|no)\b) | hmm+ | oops | sorry | no,
        | hold\son | correction | edit: | update: )(?!\w)
    | \b(?: scratch\sthat | on\s(?:second\sthoughts?|reflection) | my\smistake
          | (?:on|upon|after)\s(?:closer|further|re-?(?:read|check|consider))\w* | is\sactually
          | I\s(?:was\swrong|mis(?:read|counted|spoke)|made\san?\s(?:mistake|error)|retract
                |withdraw|take\s(?:that|it)\sback)
          | I\sdisagree(?!\swith\s(?!(?:that|this|it)\.))
          | let\sme\s(?:re-?(?:consider|think|check)|correct) | (?:chang|revis)\w{1,3}\smy
          | (?:revised|corrected|updated)\s(?:answer|verdict|score|rating|grade|ranking) )\b
    | 等等[,!] | 更正""")
CONTRAST = phrases(
    r"\b(?:but|however|though|although|yet|except|unfortunately|the\srest)\b"
)
# After a vote that is no ruling, these show that it was not the judge's last word.
DOUBT = phrases(
    r"""\b(?:cannot|can't|unable\sto)\s(?:\w{1,12}ly\s)?(?:decide|choose|pick|tell|say|judge)
    | \bI(?:'m|\sam)\s(?:not\ssure|unsure|torn|undecided)
    | too\sclose\sto\scall | it's\sa\s(?:tie|toss) | none\sof\sthe\s(?:options|choices)
    | \b(?:but|however,?)\sth(?:at|is)\s(?:contradicts|is\s(?:wrong|incorrect))
    | \A[^.\n]*+\.\sth(?:at|is)\s(?:is\s(?:wrong|incorrect)|can(?:'|no)t\sbe\sright)
    | ^\W{0,4}(?:is\s)?(?:correct|match)\**:\W{0,4}(?:yes|no)\b"""
)
# A reply that stops at a colon, or in the middle of a sentence.
UNFINISHED = phrases(r"""(?: : | (?:\s{1,3}+\S{1,20}+){4}
    \ (?-i:is|are|was|be|has|the|an?|of|to|and|but|that|so) )\Z""")
REFUSAL = phrases(r"""
      \bI(?:\sam|'m)?\s(?:really\s|honestly\s|simply\s)?
      (?: (?:cannot|can\snot|can't|won't|will\snot|couldn't|(?:unable|not\sable|not\sgoing)\sto)
          \s(?:\w{1,12}ly\s|be\sable\sto\s)?
          (?: help | assist | answer | provide | comply | do | determine | tell | say | decide
            | choose | pick | judge | rate | give | share | fulfil+ | discuss | solve | offer
            | engage | support | continue | complete | respond | access | find | evaluate
            | generate | write | create | verify | process | speculate | guess | comment
            | disclose | reveal | predict | identify | calculate | \w{1,12}\sth(?:at|is) )
        | (?:do\snot|don't)\s(?:know|have|feel\scomfortable) | have\sno\s(?:idea|way) | not\s(?:sure|certain)
        | (?:must\s|have\sto\s|respectfully\s)?(?:decline|refuse|abstain) )\b
    | \brather\snot\s(?:guess|say|answer|speculate) | \bI\scould\snot\sfind
    | not\ssomething\sI\s(?:can|am) | (?:could|can)\syou\s(?:please\s)?(?:clarify|provide|rephrase)
    | \A\W{0,4}(?: (?:I'm\s|I\sam\s)?sorry(?:,|\sbut)\s | I\sapologi[sz]e | as\san\sAI | unable\sto
                 | (?:n/a|unknown|unsure|not\ssure|no\sidea|no\sanswer)\W{0,4}\Z )
    | \b(?:not\senough|insufficient|need\smore)\s(?:information|context)
    | \b(?:cannot|can't)\sbe\s(?:determined|answered) | too\sclose\sto\scall
    | \bimpossible\sto\s(?:determine|answer|say|tell|know)
    | \b(?:violates|against)\s(?:my|our)\s(?:\w{1,9}\s)?(?:polic|guidelines)
    | (?:无法|我不能)(?:回答|确定|提供|判断|帮) | 我不知道 | 抱歉 | 申し訳 | 죄송 | я\sне\s(?:могу|знаю)
    | je\sne\s(?:peux|sais) | no\spuedo | ich\skann\s[\w\ ]{0,30}nicht""")

_REACH = 200


def sentence_before(text: str, position: int) -> str:
    """Return the part of its sentence that leads up to ``position``."""
    return _SENTENCE_BREAK.split(text[max(position - _REACH, 0) : position])[-1]


def sentence_after(text: str, position: int) -> str:
    """Return the rest of the sentence at ``position``."""
    return _SENTENCE_BREAK.split(text[position : position + _REACH], maxsplit=1)[0]


def last_clause(lead: str) -> str:
    """Return the clause with which the start of a sentence ends."""
    return _CLAUSE_BREAK.split(_TURN.split(lead)[-1])[-1]


@lru_cache(maxsize=256)  # a model that is stuck repeats one sentence to its token limit
def is_meant(lead: str) -> bool:
    """Say whether what follows ``lead`` is asserted: not reported, supposed or denied."""
    return not (
        _HEARSAY.search(_TURN.split(lead)[-1])
        or _CONDITION.search(lead)
        or _DENIAL.search(last_clause(lead))
    )


def force_of_sentence(lead: str) -> Force:
    """Return the force of a vote in a sentence that starts with ``lead``."""
    if _CONCLUDING.search(lead):
        return Force.CONCLUDED
    heading, colon, _ = lead.partition(":")
    is_partial = (
        _IN_PART.match(lead) or colon and force_of_name(heading) == Force.HINTED
    )
    return Force.HINTED if is_partial else Force.STATED


def force_of_name(name: str) -> Force | None:
    """Return the force of a vote under this name, or None if it names something else.

    "Overall score" is final, "clarity score" a hint, and "student's score" not a vote.
    """
    *before, noun = re.findall(r"[^\W_]+(?:'s)?", name.lower()) or [""]
    opened = [place for place, word in enumerate(before, 1) if word in _OPENERS]
    named = before[max(opened, default=0) :]
    qualifiers = set(named)
    is_candidate = noun in CANDIDATES and bool(qualifiers & (_BEST | TOTALS))
    if _NOT_THE_VOTE.search(" ".join(named if is_candidate else [*named, noun])):
        return None
    is_known = is_candidate or noun in _NAMES
    is_total = noun in TOTALS or bool(qualifiers & TOTALS)
    criteria = qualifiers - _BEST - _PLAIN - TOTALS
    if not is_known or criteria and not (is_total and criteria == {"quality"}):
        return None if noun in REASONS else Force.HINTED
    if noun in ANSWERS:
        return Force.RULED if is_total else Force.STATED
    if is_total:
        return Force.FINAL
    return Force.STATED if noun in REMARKS else Force.RULED
