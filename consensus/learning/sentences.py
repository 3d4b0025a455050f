"""A plan in plain words. They are worked out from the plan, so they say what it does."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations

from protocol.calibration.plan import LabelPlan, Plan, RatingPlan
from protocol.calibration.scores import Scorer, Scores
from protocol.equality import exact_answer

Answers = tuple[str, ...]

_MAX_STEPS = 5
_MAX_CASES = 3000
_MAX_NAMED = 8


def describe_labels(plan: LabelPlan) -> list[str]:
    """Say whom a plan asks, and when it stops."""
    if len(plan.order) == 1:
        return [f"One voter is enough: ask {plan.order[0]}.", *_reserves(plan)]
    sentences: list[str] = []
    told, unheard = 0, sum(plan.weights[voter] for voter in plan.order)
    cases: list[Answers] = [()]
    scorer = Scorer(plan, exact_answer)
    steps = plan.order[:-1][:_MAX_STEPS] if plan.needs == plan.order else []
    for asked, voter in enumerate(steps, 1):
        answers = plan.labels or list(map(str, range(asked)))
        if len(cases) * len(answers) > _MAX_CASES:
            break
        unheard -= plan.weights[voter]
        cases = [(*case, answer) for case in cases for answer in answers]
        stops = {c for c in cases if plan.is_clear(_lead(scorer, c), unheard)}
        if not stops:
            continue
        if not (condition := _condition(plan, cases, stops)):
            break
        sentences.append(f"{_ask(plan.order[told:asked], told)}. If {condition}, stop.")
        told, cases = asked, [case for case in cases if case not in stops]
    if not cases:
        rest = listed(plan.order[told:], "and")
        return [
            *sentences,
            f"If an answer is missing, go on to {rest}.",
            *_reserves(plan),
        ]
    return [*sentences, *_the_rest(plan, told), *_reserves(plan)]


def describe_ratings(plan: RatingPlan) -> list[str]:
    """Say whom a rating plan asks, and what it makes of their ratings."""
    if len(plan.order) > 1:
        ask = (
            f"{_ask(plan.order, 0)}. Correct each one's offset and scale, and average."
        )
    else:
        ask = f"One voter is enough: ask {plan.order[0]}. Correct its offset and scale."
    return [ask, *_reserves(plan)]


def _lead(scorer: Scorer, answers: Answers) -> float:
    scores = Scores(scorer, ())
    for voter, answer in zip(scorer.plan.order, answers):
        scores.add(voter, answer, key=answer)
    return scores.lead()


def _condition(plan: LabelPlan, cases: list[Answers], stops: set[Answers]) -> str:
    """Return words for just the cases that stop, or "" if there are no simple ones."""
    asked = len(cases[0])
    most = {case: max(Counter(case).values()) for case in cases}
    least = min(most[case] for case in stops)
    if stops == {case for case in cases if most[case] >= least}:
        if least == 1:
            return "it answers" if asked == 1 else "they answer"
        return "they agree" if least == asked else f"{least} of the {asked} agree"
    for one, other in combinations(range(asked), 2):
        if stops == {case for case in cases if case[one] == case[other]}:
            return f"{plan.order[one]} and {plan.order[other]} agree"
    if least == asked and plan.labels:
        enough = {case[0] for case in stops}
        others = {case[0] for case in cases if most[case] == asked} - enough
        fewer = min(enough, others, key=len)
        labels = listed(sorted(f'"{label}"' for label in fewer), "or")
        labels = labels if fewer is enough else f"anything but {labels}"
        return f"it says {labels}" if asked == 1 else f"they agree on {labels}"
    return ""


def _the_rest(plan: LabelPlan, told: int) -> list[str]:
    if not (rest := plan.order[told:]):
        return []
    if len(rest) == 1 or not plan.is_clear(*_best_case(plan)):
        return [f"{_ask(rest, told)}, and weigh the answers."]
    where = "" if plan.needs == plan.order else " where the panel has them,"
    return [f"{_ask(rest, told)} in turn,{where} until one answer has a clear lead."]


def _best_case(plan: LabelPlan) -> tuple[float, float]:
    """Return the largest lead before the last voter is asked, and that voter's weight."""
    *earlier, last = (plan.weights[voter] for voter in plan.order)
    return sum(earlier) + max(plan.bias, default=0), last


def _reserves(plan: Plan) -> list[str]:
    if not plan.reserves:
        return []
    more = ", and so on through the others" if plan.reserves[1:] else ""
    return [f"If nobody has answered, ask {plan.reserves[0]}{more}."]


def _ask(voters: Sequence[str], after: int) -> str:
    return f"{'Otherwise ask' if after else 'Ask'} {listed(voters, 'and')}"


def listed(names: Sequence[str], joint: str) -> str:
    """Return "a, b and c". Of a long list, only the first few are named."""
    if len(names) > _MAX_NAMED + 1:
        names = [*names[:_MAX_NAMED], f"{len(names) - _MAX_NAMED:,} more"]
    return f" {joint} ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
